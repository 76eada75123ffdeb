from typing import Any

import torch
from torch import Tensor

from ._guards import first_order
from ._kernels import kernels

_NO_PADDING = -1


class _Embedding(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, indices: Tensor, padding_idx: int, scale_by_freq: bool
    ) -> Tensor:
        ctx.save_for_backward(indices)
        ctx.options = len(weight), padding_idx, scale_by_freq
        return torch.embedding(weight, indices)

    @staticmethod
    @first_order
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None, None, None]:
        dweight = kernels.embedding_backward(dy.contiguous(), *ctx.saved_tensors, *ctx.options)
        return dweight, None, None, None


def _renorm(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    contiguous = weight.contiguous()
    kernels.embedding_renorm(contiguous, indices, max_norm, norm_type)
    if not weight.is_contiguous():
        weight.copy_(contiguous)


def embedding(
    indices: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    """The rows of `weight` at `indices`, as `torch.nn.functional.embedding` gives them.

    With `max_norm`, those rows are first scaled down to it, in place; `norm_type` must be finite.
    The gradient is dense, and the same inputs give a bitwise identical one.
    """
    rows = len(weight)
    if indices.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"indices must be int32 or int64, not {indices.dtype}")
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise ValueError(f"padding_idx is {padding_idx}, but weight has {rows} rows")
    indices = indices.long().contiguous()
    if max_norm is not None:
        _renorm(weight.detach(), indices, max_norm, norm_type)
    padding_row = _NO_PADDING if padding_idx is None else padding_idx % rows
    y: Tensor = _Embedding.apply(weight, indices, padding_row, scale_grad_by_freq)
    return y


class Embedding(torch.nn.Embedding):
    """`torch.nn.Embedding` on `embedding`. With `sparse=True`, it is torch's own."""

    def forward(self, input: Tensor) -> Tensor:
        if self.sparse:
            return super().forward(input)
        options = self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq
        return embedding(input, self.weight, *options)

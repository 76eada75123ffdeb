import operator
from typing import Any

import torch
from torch import Tensor

from ._dtypes import promoted
from ._guards import first_order, require_constants, require_two_dimensions
from ._kernels import kernels


class _Norm(torch.autograd.Function):
    """Group norm of x[n, c, s], or with no `groups`, layer norm."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        groups: int | None,
        weight: Tensor | None,
        bias: Tensor | None,
        eps: float,
    ) -> Tensor:
        results: tuple[Tensor, ...] = (
            kernels.layer_norm(x, weight, bias, eps)
            if groups is None
            else kernels.group_norm(x, groups, weight, bias, eps)
        )
        y, mean, rstd = results
        ctx.save_for_backward(x, mean, rstd, weight)
        ctx.grouped = groups is not None
        return y

    @staticmethod
    @first_order
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        gradient = kernels.group_norm_backward if ctx.grouped else kernels.layer_norm_backward
        dx, dweight, dbias = gradient(dy.contiguous(), *ctx.saved_tensors)
        _, _, of_weight, of_bias, _ = ctx.needs_input_grad
        return dx, None, dweight if of_weight else None, dbias if of_bias else None, None


def layer_norm(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Normalises the last dimension. The result has `x`'s dtype.

    If a parameter is wider than `x`, as under autocast, the kernels run on a copy of `x` in the
    wider dtype, so that neither the parameters nor their gradients are rounded.
    """
    if isinstance(weight, tuple | list):
        raise TypeError("layer_norm takes no normalized_shape: call layer_norm(x, weight, bias)")
    require_constants("layer_norm", eps=eps)
    wide, weight, bias = promoted(x, weight, bias)
    y: Tensor = _Norm.apply(wide, None, weight, bias, eps)
    return y.to(x.dtype)


def group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalises each group of channels in x[n, c, ...]. Dtypes are as `layer_norm`'s."""
    require_two_dimensions("group_norm", x, "[n, c, ...]")
    require_constants("group_norm", eps=eps)
    groups = operator.index(groups)  # None would ask for layer norm
    wide, weight, bias = promoted(x, weight, bias)
    y: Tensor = _Norm.apply(wide.unsqueeze(-1).flatten(2), groups, weight, bias, eps)
    return y.view(x.shape).to(x.dtype)


class LayerNorm(torch.nn.LayerNorm):
    """`torch.nn.LayerNorm`, computed by `layer_norm`."""

    def forward(self, input: Tensor) -> Tensor:
        first = -len(self.normalized_shape)
        if input.shape[first:] != self.normalized_shape:
            raise ValueError(
                f"expected a shape that ends in {self.normalized_shape}, not {tuple(input.shape)}"
            )
        weight, bias = (None if p is None else p.flatten() for p in (self.weight, self.bias))
        return layer_norm(input.flatten(first), weight, bias, self.eps).view(input.shape)


class GroupNorm(torch.nn.GroupNorm):
    """`torch.nn.GroupNorm`, computed by `group_norm`."""

    def forward(self, input: Tensor) -> Tensor:
        return group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

from typing import Any

import torch
from torch import Tensor

from ._dtypes import promoted
from ._guards import first_order, require_constants
from ._kernels import kernels
from ._random import dropout_stream


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, log: bool) -> Tensor:
        y: Tensor = (kernels.log_softmax if log else kernels.softmax)(x.contiguous())
        ctx.save_for_backward(y)
        ctx.log = log
        return y

    @staticmethod
    @first_order
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
        gradient = kernels.log_softmax_backward if ctx.log else kernels.softmax_backward
        return gradient(dy.contiguous(), *ctx.saved_tensors), None


class _ScaledSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, mask: Tensor | None, scale: float, causal: bool) -> Tensor:
        y: Tensor = kernels.scaled_softmax(x.contiguous(), mask, scale, causal)
        ctx.save_for_backward(y)
        ctx.scalars = scale, causal
        return y

    @staticmethod
    @first_order
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None, None, None]:
        dx = kernels.scaled_softmax_backward(dy.contiguous(), *ctx.saved_tensors, *ctx.scalars)
        return dx, None, None, None


class _SoftmaxDropout(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        key_mask: Tensor | None,
        time_mask: Tensor | None,
        bias: Tensor | None,
        p: float,
        seed: int,
        offset: int,
    ) -> Tensor:
        tensors = (t if t is None else t.contiguous() for t in (x, key_mask, time_mask, bias))
        results: tuple[Tensor, ...] = kernels.softmax_dropout(*tensors, p, seed, offset)
        y, probs, keep = results
        ctx.save_for_backward(probs, keep)
        ctx.p = p
        return y

    @staticmethod
    @first_order
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        dx = kernels.softmax_dropout_backward(dy.contiguous(), *ctx.saved_tensors, ctx.p)
        return dx, None, None, None, None, None, None


def softmax(x: Tensor) -> Tensor:
    """Softmax over the last dimension."""
    y: Tensor = _Softmax.apply(x, False)
    return y


def log_softmax(x: Tensor) -> Tensor:
    """The logarithm of `softmax`."""
    y: Tensor = _Softmax.apply(x, True)
    return y


def scaled_softmax(
    x: Tensor, mask: Tensor | None = None, scale: float = 1.0, causal: bool = False
) -> Tensor:
    """Softmax of `scale * x`, which is [batch, heads, queries, keys], over the keys not excluded.

    True in `mask` excludes a key. It broadcasts to [batch, queries, keys] or, if it has four
    dimensions, to [batch, 1, queries, keys]. `causal` excludes the keys after each query. Excluded
    keys get 0, even if they are the whole row.
    """
    require_constants("scaled_softmax", scale=scale)
    if mask is not None and x.dim() == 4:  # the kernel refuses any other x
        if mask.dim() == 4 and mask.shape[1] != 1:
            raise ValueError(f"mask has shape {tuple(mask.shape)}, but all heads must share one")
        mask = (mask[:, 0] if mask.dim() == 4 else mask).expand(x.shape[0], *x.shape[2:])
    y: Tensor = _ScaledSoftmax.apply(x, mask, scale, causal)
    return y


def softmax_dropout(
    x: Tensor,
    key_mask: Tensor | None = None,
    time_mask: Tensor | None = None,
    bias: Tensor | None = None,
    p: float = 0.0,
    training: bool = True,
) -> Tensor:
    """Softmax of `x + bias` over the keys not excluded, then dropout at rate `p` if `training`.

    `x` is [batch, heads, queries, keys]. A key is excluded by True in `key_mask` [batch, keys] or
    `time_mask` [queries, keys], or by -inf in `bias` [batch, keys], which can have no gradient.
    The result has the dtype of `x + bias`. `torch.manual_seed` repeats the dropout.
    """
    if bias is not None and bias.requires_grad and torch.is_grad_enabled():
        raise ValueError("softmax_dropout has no gradient for bias: detach it, or add it to x")
    require_constants("softmax_dropout", p=p)
    x, bias = promoted(x, bias)
    p = p if training else 0.0
    y: Tensor = _SoftmaxDropout.apply(x, key_mask, time_mask, bias, p, *dropout_stream(p, x))
    return y

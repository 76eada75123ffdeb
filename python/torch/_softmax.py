from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ._kernels import kernels

__all__ = ["log_softmax", "softmax"]


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, log: bool) -> Tensor:
        y: Tensor = (kernels.log_softmax if log else kernels.softmax)(x.contiguous())
        ctx.save_for_backward(y)
        ctx.log = log
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
        gradient = kernels.log_softmax_backward if ctx.log else kernels.softmax_backward
        return gradient(dy.contiguous(), *ctx.saved_tensors), None


def softmax(x: Tensor) -> Tensor:
    """Softmax over the last dimension."""
    y: Tensor = _Softmax.apply(x, False)
    return y


def log_softmax(x: Tensor) -> Tensor:
    """The logarithm of `softmax`."""
    y: Tensor = _Softmax.apply(x, True)
    return y

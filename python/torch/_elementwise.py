from typing import Any

import torch
from torch import Tensor

from ._kernels import kernels

__all__ = ["add"]


class _Add(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, alpha: float) -> Tensor:
        ctx.alpha = alpha
        y: Tensor = kernels.add(a.contiguous(), b.contiguous(), alpha)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor, None]:
        return dy, dy if ctx.alpha == 1 else ctx.alpha * dy, None


def add(a: Tensor, b: Tensor, *, alpha: float = 1.0) -> Tensor:
    """`a + alpha * b`, for tensors of one shape and dtype."""
    y: Tensor = _Add.apply(a, b, alpha)
    return y

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ._kernels import kernels

__all__ = ["GroupNorm", "LayerNorm", "group_norm", "layer_norm"]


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
        y: Tensor
        if groups is None:
            y, mean, rstd = kernels.layer_norm(x, weight, bias, eps)
        else:
            y, mean, rstd = kernels.group_norm(x, groups, weight, bias, eps)
        ctx.save_for_backward(x, mean, rstd, weight)
        ctx.grouped = groups is not None
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        gradient = kernels.group_norm_backward if ctx.grouped else kernels.layer_norm_backward
        dx, dweight, dbias = gradient(dy.contiguous(), *ctx.saved_tensors)
        _, _, of_weight, of_bias, _ = ctx.needs_input_grad
        return dx, None, dweight if of_weight else None, dbias if of_bias else None, None


def _like(x: Tensor, parameter: Tensor | None) -> Tensor | None:
    """Under autocast, parameters are wider than what they are applied to."""
    return None if parameter is None else parameter.to(x.dtype).contiguous()


def layer_norm(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Normalises the last dimension. The parameters are rounded to `x`'s dtype."""
    y: Tensor = _Norm.apply(x.contiguous(), None, _like(x, weight), _like(x, bias), eps)
    return y


def group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalises each group of channels in x[n, c, ...]. The parameters are as `layer_norm`'s."""
    planes = x.contiguous().unsqueeze(-1).flatten(2)
    y: Tensor = _Norm.apply(planes, groups, _like(x, weight), _like(x, bias), eps)
    return y.view(x.shape)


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

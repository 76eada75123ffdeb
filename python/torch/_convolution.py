from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ._kernels import kernels

_PerAxis = int | tuple[int, ...]


class _DepthwiseConv2d(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, geometry: tuple[int, ...]
    ) -> Tensor:
        x, weight = x.contiguous(), weight.contiguous()
        ctx.save_for_backward(x, weight)
        ctx.geometry, ctx.has_bias = geometry, bias is not None
        bias = None if bias is None else bias.contiguous()
        y: Tensor = kernels.depthwise_conv2d(x, weight, bias, *geometry)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor, Tensor | None, None]:
        dx, dweight, dbias = kernels.depthwise_conv2d_backward(
            dy.contiguous(), *ctx.saved_tensors, *ctx.geometry
        )
        return dx, dweight, dbias if ctx.has_bias else None, None


def _pair(value: _PerAxis) -> tuple[int, int]:
    rows, columns = (value, value) if isinstance(value, int) else value
    return rows, columns


def depthwise_conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: _PerAxis = 1,
    padding: _PerAxis = 0,
    dilation: _PerAxis = 1,
) -> Tensor:
    """`conv2d` with a group for each channel of `x`, which is [n, c, h, w] or [c, h, w].

    `weight` is [c * m, kh, kw], or [c * m, 1, kh, kw] as in torch. Under autocast, the tensors are
    cast as `conv2d` casts them.
    """
    if x.dim() == 3:
        return depthwise_conv2d(x[None], weight, bias, stride, padding, dilation)[0]
    if weight.dim() == 4:
        weight = weight.squeeze(1)
    if torch.is_autocast_enabled(x.device.type):
        dtype = torch.get_autocast_dtype(x.device.type)
        x, weight, bias = x.to(dtype), weight.to(dtype), None if bias is None else bias.to(dtype)
    geometry = *_pair(stride), *_pair(padding), *_pair(dilation)
    y: Tensor = _DepthwiseConv2d.apply(x, weight, bias, geometry)
    return y


class DepthwiseConv2d(torch.nn.Conv2d):
    """`torch.nn.Conv2d`, with its arguments. `groups` must be `in_channels`, and defaults to it."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | tuple[int, int],
        stride: int | tuple[int, int] = 1,
        padding: str | int | tuple[int, int] = 0,
        dilation: int | tuple[int, int] = 1,
        groups: int | None = None,
        *args: Any,
        **options: Any,
    ) -> None:
        if groups not in (None, in_channels):
            raise ValueError(f"groups is {groups}, but must be in_channels, {in_channels}")
        geometry = kernel_size, stride, padding, dilation
        super().__init__(in_channels, out_channels, *geometry, in_channels, *args, **options)

    def _conv_forward(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        left, right, top, bottom = sides = self._reversed_padding_repeated_twice
        if self.padding_mode == "zeros" and (left, top) == (right, bottom):
            return depthwise_conv2d(x, weight, bias, self.stride, (top, left), self.dilation)
        mode = "constant" if self.padding_mode == "zeros" else self.padding_mode
        padded = torch.nn.functional.pad(x, sides, mode)
        return depthwise_conv2d(padded, weight, bias, self.stride, 0, self.dilation)

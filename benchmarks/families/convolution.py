import torch
from cases import Case, random, shape_of, size


def cases(library):
    x = random(64, 144, 56, 56)
    yield from both_ways(library, x, taps=3, stride=1)


def both_ways(library, x, taps, stride, dilation=1):
    """With "same" padding. Eager runs torch's own kernels or cuDNN's, as torch sees fit."""
    channels, padding = x.shape[1], taps // 2 * dilation
    weight, bias = random(channels, taps, taps), random(channels)
    scalars = stride, stride, padding, padding, dilation, dilation
    options = [stride] * 2, [padding] * 2, [dilation] * 2, False, [0, 0], channels
    shape = f"{shape_of(x)}, {taps}x{taps}" + (f", stride {stride}" if stride > 1 else "")

    def forward(x, weight, bias):
        return torch.convolution(x, weight[:, None], bias, *options)

    def backward(dy, x, weight):
        dx, dweight, dbias = torch.ops.aten.convolution_backward(
            dy, x, weight[:, None], [channels], *options, [True] * 3
        )
        return dx, dweight[:, 0], dbias

    dy = torch.randn_like(forward(x, weight, bias))
    yield Case(
        "depthwise_conv2d",
        shape,
        (x, weight, bias),
        lambda *tensors: library.depthwise_conv2d(*tensors, *scalars),
        forward,
        size(x, weight, bias, dy),
    )
    yield Case(
        "depthwise_conv2d_backward",
        shape,
        (dy, x, weight),
        lambda *tensors: library.depthwise_conv2d_backward(*tensors, *scalars),
        backward,
        size(dy, x, weight, x, weight, bias),
    )

import functools
import itertools

import torch
from cases import Case, random, shape_of, size

EPS = 1e-5
aten = torch.ops.aten


def cases(library):
    # The last three have the widths of GPT-2, of GPT-3 and of one head.
    for shape in (16384, 4096), (8192, 768), (4096, 12288), (524288, 64):
        yield from layer_norm(library, *shape)
    yield from rms_norm(library, 16384, 4096)
    yield from itertools.islice(rms_norm(library, 32, 8192), 2)  # Llama 3 70B, decoding
    yield from group_norm(library, 8, 320, 4096, groups=32)


def layer_norm(library, rows, cols):
    x, dy, weight, bias = random(rows, cols), random(rows, cols), random(cols), random(cols)
    _, mean, rstd = library.layer_norm(x, weight, bias)

    def forward(x, weight, bias):
        y, mean, rstd = aten.native_layer_norm(x, [cols], weight, bias, EPS)
        return y, mean.view(rows), rstd.view(rows)

    def backward(dy, x, mean, rstd, weight):
        statistics = mean[:, None], rstd[:, None]
        return aten.native_layer_norm_backward(dy, x, [cols], *statistics, weight, bias, [True] * 3)

    inputs = x, weight, bias
    moved = size(*inputs, x, mean, rstd)
    yield Case("layer_norm", shape_of(x), inputs, library.layer_norm, forward, moved)
    inputs = dy, x, mean, rstd, weight
    moved = size(*inputs, x, weight, bias)
    yield Case(
        "layer_norm_backward", shape_of(x), inputs, library.layer_norm_backward, backward, moved
    )


def rms_norm(library, rows, cols):
    x, residual, dy, dsummed = (random(rows, cols) for _ in range(4))
    weight = random(cols)
    rstd = library.rms_norm(x, weight)[2]

    def normalize(x, weight):
        return torch.nn.functional.rms_norm(x, [cols], weight, EPS)

    def add_and_normalize(x, weight, residual):
        summed = x + residual
        return normalize(summed, weight), summed

    def quantize(y):
        scale = y.abs().amax(-1, keepdim=True).float() / 448
        return (y / scale).to(torch.float8_e4m3fn), scale

    def same_when_scaled(ours, peers):
        actual, expected = ours[0].float() * ours[3], peers[0].float() * peers[1]
        assert (actual - expected).norm() < 0.02 * expected.norm()

    def backward(dy, x, rstd, weight, dsummed=None):
        dx, dweight = aten._fused_rms_norm_backward(
            dy, x, [cols], rstd[:, None], weight, [True] * 2
        )
        return dx if dsummed is None else dx + dsummed, dweight

    def add_and_quantize(x, weight, residual):
        y, summed = add_and_normalize(x, weight, residual)
        return *quantize(y), summed

    def forward(count):
        return lambda *inputs: library.rms_norm(*inputs)[:count]

    shape, plain, added = shape_of(x), (x, weight), (x, weight, residual)
    yield Case("rms_norm", shape, plain, forward(1), normalize, size(*plain, x, rstd))
    moved = size(*added, x, x, rstd)
    yield Case("rms_norm", f"{shape}, residual", added, forward(2), add_and_normalize, moved)
    for label, inputs, peer, others in (
        ("fp8", plain, lambda x, weight: quantize(normalize(x, weight)), size(*plain)),
        ("residual, fp8", added, add_and_quantize, size(*added, x)),
    ):
        ours = functools.partial(library.rms_norm, fp8=True)
        moved = others + x.numel() + 2 * rstd.nbytes
        yield Case(
            "rms_norm", f"{shape}, {label}", inputs, ours, peer, moved, check=same_when_scaled
        )
    for label, extra in (("", ()), (", residual", (dsummed,))):
        inputs = dy, x, rstd, weight, *extra
        moved = size(*inputs, x, weight)
        ours = library.rms_norm_backward
        yield Case("rms_norm_backward", shape + label, inputs, ours, backward, moved)


def group_norm(library, n, c, s, groups):
    x, dy, weight, bias = random(n, c, s), random(n, c, s), random(c), random(c)
    _, mean, rstd = library.group_norm(x, groups, weight, bias)
    shape = f"{shape_of(x)}, {groups} groups"

    def ours(x, weight, bias):
        return library.group_norm(x, groups, weight, bias)

    def forward(x, weight, bias):
        return aten.native_group_norm(x, weight, bias, n, c, s, groups, EPS)

    def backward(dy, x, mean, rstd, weight):
        return aten.native_group_norm_backward(
            dy, x, mean, rstd, weight, n, c, s, groups, [True] * 3
        )

    inputs = x, weight, bias
    yield Case("group_norm", shape, inputs, ours, forward, size(*inputs, x, mean, rstd))
    inputs = dy, x, mean, rstd, weight
    rounded = mean.to(x.dtype), rstd.to(x.dtype)  # torch keeps these in x's dtype
    yield Case(
        "group_norm_backward",
        shape,
        inputs,
        library.group_norm_backward,
        lambda dy, x, _mean, _rstd, weight: backward(dy, x, *rounded, weight),
        size(*inputs, x, weight, bias),
    )

import torch
from cases import Case, random, shape_of, size

EPS = 1e-5
aten = torch.ops.aten


def cases(library):
    yield from layer_norm(library, 16384, 4096)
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

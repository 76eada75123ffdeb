"""Statistics come before the map, so a fused kernel must read its inputs twice."""

import torch
from cases import Case, random, shape_of, size

EPS = 1e-5


def cases(library):
    x = random(128, 56, 56, 256)
    yield from fused(library, x, None)
    yield from fused(library, x, torch.randn_like(x))
    yield from synchronised(library, random(64, 256, 3136), channels_last=False)
    yield from synchronised(library, random(64, 3136, 256), channels_last=True)
    yield merge(library, 8, 2048)


def per_channel(*shape):
    return torch.rand(shape, device="cuda") + 0.5


def as_torch(x):
    """The view of a channels-last tensor that torch's operators take."""
    return x.view(len(x), -1, 1, x.shape[-1]).permute(0, 3, 1, 2)


def fused(library, x, z):
    """Plain batch norm, or with a `z`, the add and the ReLU too."""
    relu = z is not None
    shape = shape_of(x) + (", add and ReLU" if relu else "")
    weight, bias, *running = (per_channel(x.shape[-1]) for _ in range(4))
    axes, n = (0, 1, 2), x[..., 0].numel()

    def ours(x, weight, bias, running_mean, running_var, z=None):
        return library.batch_norm_nhwc(x, weight, bias, z, running_mean, running_var, relu=relu)

    def peer(x, weight, bias, running_mean, running_var, z=None):
        y, mean, rstd = torch.native_batch_norm(
            x.permute(0, 3, 1, 2), weight, bias, running_mean, running_var, True, 0.1, EPS
        )
        y = y.permute(0, 2, 3, 1)
        return (y.add_(z).relu_() if relu else y), mean, rstd

    inputs = (x, weight, bias, *running, *[z] * relu)
    yield Case("batch_norm_nhwc", shape, inputs, ours, peer, size(x) * (4 if relu else 3))

    def ours_backward(dy, *saved):
        gradients = library.batch_norm_nhwc_backward(
            dy, *saved, dz=torch.empty_like(dy) if relu else None
        )
        return gradients if relu else gradients[:3]

    def peer_backward(dy, x, mean, rstd, weight, y=None):
        dz = torch.ops.aten.threshold_backward(dy, y, 0) if relu else dy
        g, xh = dz.float(), (x - mean) * rstd
        dweight, dbias = (g * xh).sum(axes), g.sum(axes)
        dx = weight * rstd * (g - (dbias + xh * dweight) / n)
        return dx.to(x.dtype), dweight, dbias, *[dz] * relu

    def eager_backward(dy, x, mean, rstd, weight, y=None):
        dz = torch.ops.aten.threshold_backward(dy, y, 0) if relu else dy
        return torch.ops.aten.native_batch_norm_backward(
            as_torch(dz), as_torch(x), weight, None, None, mean, rstd, True, EPS, [True] * 3
        )

    y, mean, rstd = ours(*inputs)
    yield Case(
        "batch_norm_nhwc_backward",
        shape,
        (torch.randn_like(x), x, mean, rstd, weight, *[y] * relu),
        ours_backward,
        peer_backward,
        size(x) * (7 if relu else 5),  # the second pass reads dz in place of dy and y
        eager_backward,
    )


def synchronised(library, x, channels_last):
    g, n = torch.randn_like(x), x.numel() // x.shape[2 if channels_last else 1]
    mean, rstd, weight, bias, sum_g, sum_gx = (per_channel(x.numel() // n) for _ in range(6))
    counts = torch.tensor([n], dtype=torch.int32, device="cuda")
    axes, view = ((0, 1), as_torch) if channels_last else ((0, 2), lambda x: x)

    def spread(values):
        return values if channels_last else values[:, None]

    def case(name, inputs, peer, eager, passes, *scalars):
        name += "_nhwc" if channels_last else ""
        kernel = getattr(library, name)
        return Case(
            name,
            shape_of(x),
            inputs,
            lambda *t: kernel(*t, *scalars),
            peer,
            passes * size(x),
            eager,
        )

    def stats(x):
        return torch.var_mean(x.float(), axes, correction=0)[::-1]

    def eager_stats(x):
        return torch.batch_norm_stats(view(x), EPS)

    def apply(x, mean, rstd, weight, bias):
        return ((x - spread(mean)) * spread(rstd * weight) + spread(bias)).to(x.dtype)

    def eager_apply(x, mean, rstd, weight, bias):
        return torch.batch_norm_elemt(view(x), weight, bias, mean, rstd, EPS)

    def reduce(g, x, mean, rstd):
        sum_g, sum_gx = g.float().sum(axes), (g * (x - spread(mean))).sum(axes)
        return sum_g, sum_gx, sum_gx * rstd, sum_g

    def eager_reduce(g, x, mean, rstd):
        return torch.batch_norm_backward_reduce(view(g), view(x), mean, rstd, weight, *[True] * 3)

    def backward(g, x, mean, rstd, weight, sum_g, sum_gx):
        centred = g - spread(sum_g / n) - (x - spread(mean)) * spread(rstd * rstd * sum_gx / n)
        return (spread(weight * rstd) * centred).to(x.dtype)

    def eager_backward(g, x, *rest):
        return torch.batch_norm_backward_elemt(view(g), view(x), *rest, counts)

    yield case("batch_norm_stats", (x,), stats, eager_stats, 1)
    yield case("batch_norm_apply", (x, mean, rstd, weight, bias), apply, eager_apply, 2)
    yield case("batch_norm_backward_reduce", (g, x, mean, rstd), reduce, eager_reduce, 2)
    inputs = g, x, mean, rstd, weight, sum_g, sum_gx
    yield case("batch_norm_backward", inputs, backward, eager_backward, 3, n)


def merge(library, ranks, channels):
    means, variances = per_channel(ranks, channels), per_channel(ranks, channels)
    counts = torch.randint(1000, 2000, (ranks,), dtype=torch.int32, device="cuda")

    def peer(means, variances, counts):
        counts, total = counts[:, None], counts.sum()
        mean = (counts * means).sum(0) / total
        m2 = (counts * (variances + (means - mean) ** 2)).sum(0)
        return mean, m2 / (total - 1).clamp(min=1), (m2 / total + EPS).rsqrt()

    def eager(means, variances, _):
        # It reads the variances as inverse deviations, which costs the same.
        return torch.batch_norm_gather_stats_with_counts(
            means, means, variances, None, None, 0.1, EPS, float_counts
        )

    float_counts = counts.float()
    return Case(
        "batch_norm_merge",
        shape_of(means),
        (means, variances, counts),
        lambda *inputs: library.batch_norm_merge(*inputs, EPS),
        peer,
        size(means, variances, counts) + 3 * size(means[0]),
        eager,
    )

import functools

import torch
from cases import Case, random, shape_of, size

S, B, H, D = 4096, 2, 64, 128


def forward(x, cos, sin):
    u, v = x.chunk(2, -1)
    return (x * cos + torch.cat([-v, u], -1) * sin).to(x.dtype)


def backward(dy, cos, sin):
    (u, v), (sin_u, sin_v) = dy.chunk(2, -1), sin.chunk(2, -1)
    return (dy * cos + torch.cat([v * sin_v, -u * sin_u], -1)).to(dy.dtype)


def cached(rotate, x, cos, sin):
    return rotate(x, cos[:, None, None], sin[:, None, None])


def plain(rotate, x, freqs):
    return cached(rotate, x, freqs.cos(), freqs.sin())


def packed(rotate, x, starts, freqs):
    tokens = torch.arange(len(x), device=x.device, dtype=starts.dtype)
    angles = freqs[tokens - starts[torch.searchsorted(starts, tokens, right=True) - 1], None]
    return rotate(x, angles.cos(), angles.sin())


def cases(library):
    x = random(S, B, H, D)
    rates = 10_000 ** -(torch.arange(0, D, 2, device="cuda") / D)
    freqs = torch.outer(torch.arange(S, device="cuda"), rates).repeat(1, 2)
    lengths = torch.tensor([0, S, 1000, 24, 2000, 48, 512, 500, 12], device="cuda")
    for name, peer, inputs in [
        ("rope", plain, (x, freqs)),
        ("rope_cached", cached, (x, freqs.cos().to(x.dtype), freqs.sin().to(x.dtype))),
        ("rope_packed", packed, (x.flatten(0, 1), lengths.cumsum(0).int(), freqs)),
    ]:
        for kernel, rotate in (name, forward), (f"{name}_backward", backward):
            ours, theirs = getattr(library, kernel), functools.partial(peer, rotate)
            yield Case(kernel, shape_of(inputs[0]), inputs, ours, theirs, size(*inputs, x))

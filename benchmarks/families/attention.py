import math

import torch
from cases import Case, random, shape_of, size

SCALE = 0.125
P = 0.1


def cases(library):
    yield from scaled(library, random(4, 16, 2048, 2048))
    yield from with_dropout(library, random(32, 16, 512, 512))


def masked_softmax(x, mask):
    return x.masked_fill(mask, -math.inf).softmax(-1).masked_fill(mask, 0)


def causal_softmax(x):
    keys = torch.arange(x.shape[-1], device=x.device)
    return (SCALE * x).masked_fill(keys > keys[:, None], -math.inf).softmax(-1)


def scaled_backward(dy, y):
    return SCALE * torch._softmax_backward_data(dy, y, -1, y.dtype)


def scaled(library, x):
    forward, backward = library.scaled_softmax, library.scaled_softmax_backward
    batch, _, queries, keys = x.shape
    mask = torch.rand(batch, queries, keys, device="cuda") < 0.3
    visible = size(x) * (keys + 1) // (2 * keys)
    yield Case(
        "scaled_softmax",
        shape_of(x),
        (x,),
        lambda x: forward(x, scale=SCALE),
        lambda x: (SCALE * x).softmax(-1),
        size(x, x),
    )
    yield Case(
        "scaled_softmax",
        f"{shape_of(x)}, masked",
        (x, mask),
        lambda x, mask: forward(x, mask, SCALE),
        lambda x, mask: masked_softmax(SCALE * x, mask[:, None]),
        size(x, mask, x),
    )
    yield Case(
        "scaled_softmax",
        f"{shape_of(x)}, causal",
        (x,),
        lambda x: forward(x, scale=SCALE, causal=True),
        causal_softmax,
        visible + size(x),
    )
    yield Case(
        "scaled_softmax_backward",
        shape_of(x),
        (torch.randn_like(x), forward(x, mask, SCALE)),
        lambda dy, y: backward(dy, y, SCALE),
        scaled_backward,
        size(x, x, x),
    )
    yield Case(
        "scaled_softmax_backward",
        f"{shape_of(x)}, causal",
        (torch.randn_like(x), forward(x, scale=SCALE, causal=True)),
        lambda dy, y: backward(dy, y, SCALE, causal=True),
        scaled_backward,
        2 * visible + size(x),
    )


def softmax_dropout(x, key_mask):
    probs = masked_softmax(x, key_mask[:, None, None])
    y, keep = torch.native_dropout(probs, P, True)
    return y, probs, keep


def softmax_dropout_backward(dy, probs, keep):
    g = torch.ops.aten.native_dropout_backward(dy, keep, 1 / (1 - P))
    return torch._softmax_backward_data(g, probs, -1, probs.dtype)


def check_dropout(ours, peers):
    """The two drop different elements."""
    y, probs, keep = ours
    torch.testing.assert_close(probs, peers[1])
    torch.testing.assert_close(y, probs * keep / (1 - P))
    assert abs(keep.float().mean() - (1 - P)) < 1e-3


def with_dropout(library, x):
    key_mask = torch.rand(x.shape[0], x.shape[-1], device="cuda") < 0.3
    y, probs, keep = library.softmax_dropout(x, key_mask, p=P, seed=1)
    yield Case(
        "softmax_dropout",
        shape_of(x),
        (x, key_mask),
        lambda x, key_mask: library.softmax_dropout(x, key_mask, p=P, seed=1),
        softmax_dropout,
        size(x, key_mask, y, probs, keep),
        check=check_dropout,
    )
    yield Case(
        "softmax_dropout_backward",
        shape_of(x),
        (torch.randn_like(y), probs, keep),
        lambda dy, probs, keep: library.softmax_dropout_backward(dy, probs, keep, P),
        softmax_dropout_backward,
        size(y, probs, keep, x),
    )

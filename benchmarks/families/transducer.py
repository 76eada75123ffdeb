"""Every sample has its full lengths, so that all the bytes counted are moved."""

import functools
import math

import torch
from cases import Case, random, shape_of, size

B, T, U, H, V = 16, 256, 64, 512, 1024
P, BLANK = 0.1, 0


def cases(library):
    yield from joint_cases(library)
    yield from loss_cases(library)


def lengths(value):
    return torch.full((B,), value, device="cuda", dtype=torch.int32)


def valid_cells(f_len, g_len):
    frames = torch.arange(T, device="cuda") < f_len[:, None]
    columns = torch.arange(U, device="cuda") < g_len[:, None]
    return frames[:, :, None, None] & columns[:, None, :, None]


def joint(f, g, f_len, g_len):
    return torch.where(valid_cells(f_len, g_len), f[:, :, None] + g[:, None], 0)


def joint_with_dropout(f, g, f_len, g_len):
    y, survived = torch.native_dropout(joint(f, g, f_len, g_len).relu(), P, True)
    return y, survived & (y > 0)


def same_but_for_the_draws(ours, peers):
    both = ours[1] & peers[1]
    torch.testing.assert_close(ours[0] * both, peers[0] * both, rtol=0.02, atol=0)
    assert abs(ours[1].count_nonzero() / peers[1].count_nonzero() - 1) < 0.01


def joint_backward(dy, f_len, g_len, keep=None, p=0.0):
    valid = valid_cells(f_len, g_len)
    dy = torch.where(valid if keep is None else valid & keep, dy, 0)
    return dy.sum(2) / (1 - p), dy.sum(1) / (1 - p)


def joint_cases(library):
    f, g, *both_lengths = inputs = random(B, T, H), random(B, U, H), lengths(T), lengths(U)
    fused = functools.partial(library.transducer_joint, relu=True, p=P, seed=1)
    y, keep = fused(*inputs)
    plain_shape, fused_shape = shape_of(y), f"{shape_of(y)}, ReLU, p={P}"
    yield Case(
        "transducer_joint",
        plain_shape,
        inputs,
        lambda *inputs: library.transducer_joint(*inputs, with_keep=False)[0],
        joint,
        size(f, g, y),
    )
    yield Case(
        "transducer_joint",
        fused_shape,
        inputs,
        fused,
        joint_with_dropout,
        size(f, g, y, keep),
        check=same_but_for_the_draws,
    )
    dy = torch.randn_like(y)
    for shape, mask, p in (plain_shape, (), 0.0), (fused_shape, (keep,), P):
        yield Case(
            "transducer_joint_backward",
            shape,
            (dy, *both_lengths, *mask),
            functools.partial(library.transducer_joint_backward, p=p),
            functools.partial(joint_backward, p=p),
            size(dy, *mask, f, g),
        )


def loss(x, labels, f_len, y_len):
    """A column at a time: down one, the recurrence is a logcumsumexp."""
    log_probs = x.log_softmax(-1, dtype=torch.float32).transpose(1, 2)
    emitted = log_probs.gather(-1, labels[:, :, None, None].expand(-1, -1, T, 1))[..., 0]
    waited = torch.nn.functional.pad(log_probs[..., BLANK].cumsum(-1), (1, 0))
    steps = waited[:, :-1, :-1] + emitted - waited[:, 1:, :-1]
    without_waits = 0
    for step in steps.unbind(1):
        without_waits = (without_waits + step).logcumsumexp(-1)
    return -(without_waits[:, -1] + waited[:, -1, -1])


def loss_backward(dloss, x, labels, f_len, y_len, alpha, beta, lse):
    pad, classes = torch.nn.functional.pad, torch.arange(V, device="cuda")
    after_blank = pad(beta[:, 1:], (0, 0, 0, 1), value=-math.inf)
    after_blank[:, -1, -1] = 0
    after_label = pad(beta[:, :, 1:], (0, 1), value=-math.inf)
    is_label = classes == pad(labels, (0, 1), value=-1)[:, None, :, None]
    w = x + (alpha - beta[:, :1, :1] - lse)[..., None]
    after = torch.where(is_label, after_label[..., None], -math.inf)
    after = torch.where(classes == BLANK, after_blank[..., None], after)
    dx = dloss[:, None, None, None] * ((w + beta[..., None]).exp() - (w + after).exp())
    return torch.where(valid_cells(f_len, y_len + 1), dx, 0).to(x.dtype)


def loss_cases(library):
    x, labels = random(B, T, U, V), torch.randint(1, V, (B, U - 1), device="cuda")
    inputs = x, labels, lengths(T), lengths(U - 1)
    losses, *saved = library.transducer_loss(*inputs, BLANK)
    yield Case(
        "transducer_loss",
        shape_of(x),
        inputs,
        lambda *inputs: library.transducer_loss(*inputs, BLANK)[0],
        loss,
        size(x, *saved),
        compiles=False,  # it would unroll the loop over columns
    )
    yield Case(
        "transducer_loss_backward",
        shape_of(x),
        (torch.rand_like(losses), *inputs, *saved),
        functools.partial(library.transducer_loss_backward, blank=BLANK),
        loss_backward,
        size(x, x, *saved),
    )

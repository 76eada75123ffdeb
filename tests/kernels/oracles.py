"""Inputs, comparisons and oracles that several families' tests share."""

import numpy as np
import pytest
import torch

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
LENGTHS = (1, 31, 32, 33, 63, 64, 65, 127, 129, 1025)  # around both warp sizes

each_float = pytest.mark.parametrize("dtype", FLOATS, ids=["f32", "f16", "bf16"])


def assert_rounded(actual, expected, dtype, terms=None, error=1e-5):
    """Allows one rounding to `dtype`, and f32 arithmetic on `terms` (by default, on the result).

    `expected` is in f64. NaN and infinities must match.
    """
    assert (actual.shape, actual.dtype) == (expected.shape, dtype)
    expected, info = expected.detach(), torch.finfo(dtype)
    rounding = info.eps / 2 * expected.abs().clamp(min=info.tiny)
    arithmetic = error * (expected.abs() if terms is None else terms) + 2.0**-126
    close = (actual - expected).abs() <= rounding + arithmetic
    rounded = expected.to(dtype)
    same = (actual == rounded) | (actual.isnan() & rounded.isnan())
    wrong = ~torch.where(rounded.isfinite(), close, same)
    assert not wrong.any(), (
        f"{wrong.sum()} wrong in {tuple(actual.shape)}, the first at "
        f"{wrong.nonzero()[0].tolist()}: {actual[wrong][0]}, not {expected[wrong][0]}"
    )


def misaligned(tensor, offset=1):
    """A copy that starts `offset` elements past an aligned address."""
    return tensor.new_empty(offset + tensor.numel())[offset:].view(tensor.shape).copy_(tensor)


def philox(key, low, high):
    """Philox4x32-10's four words for each counter (low[i], high)."""
    half, shift = np.uint64(2**32 - 1), np.uint64(32)
    low = np.asarray(low, np.uint64)
    high = np.full_like(low, high)
    a, b, c, d = low & half, low >> shift, high & half, high >> shift
    for step in range(10):
        key_a = np.uint64((key + step * 0x9E3779B9) % 2**32)
        key_c = np.uint64(((key >> 32) + step * 0xBB67AE85) % 2**32)
        of_a, of_c = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = of_c >> shift ^ b ^ key_a, of_c & half, of_a >> shift ^ d ^ key_c, of_a & half
    return np.stack([a, b, c, d], -1)


def dropout_keeps(shape, p, seed, offset, in_pairs=False):
    """In pairs, each word serves a second element with its halves swapped."""
    count = int(np.prod(shape))
    words = philox(seed, np.arange(-(-count // 4)), offset)
    if in_pairs:
        half = np.uint64(16)
        words = np.stack([words, words >> half | (words & np.uint64(0xFFFF)) << half], -1)
    words = words.reshape(-1)[:count]
    return torch.from_numpy((words >> np.uint64(8)) / 2**24 >= float(np.float32(p))).view(shape)

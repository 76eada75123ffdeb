import itertools

import numpy as np

values = {"d": [1, 6, 12, 16, 41, 128], "r": [0, 2, 4, 16, 128], "h": [0, 1, 3, 9]}


def inputs(rng, tokens, bounds):
    return {"starts": np.sort(rng.integers(0, tokens + 1, bounds))}


def reference(x, starts, freqs, tokens, s, r):
    angles = np.zeros((tokens, 1, r))
    for start, end in itertools.pairwise(starts):
        angles[start:end, 0][:s] = freqs[: end - start]
    cos, sin = np.cos(angles), np.sin(angles)
    u, v = np.split(x[..., :r], 2, axis=-1)
    rotated = x[..., :r] * cos + np.concatenate([-v, u], axis=-1) * sin
    return np.concatenate([rotated, x[..., r:]], axis=-1)

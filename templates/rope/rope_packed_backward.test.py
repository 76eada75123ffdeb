import itertools

import numpy as np

values = {"tokens": [0, 9], "bounds": [1, 5], "s": [4], "h": [6], "d": [7, 12, 40], "r": [4, 16]}


def inputs(rng, tokens, bounds):
    return {"starts": np.sort(rng.integers(0, tokens + 1, bounds))}


def reference(dy, starts, freqs, tokens, s, r):
    angles = np.zeros((tokens, 1, r))
    for start, end in itertools.pairwise(starts):
        angles[start:end, 0][:s] = freqs[: end - start]
    cos, sin = np.cos(angles), np.sin(angles)
    u, v = np.split(dy[..., :r] * sin, 2, axis=-1)
    rotated = dy[..., :r] * cos + np.concatenate([v, -u], axis=-1)
    return np.concatenate([rotated, dy[..., r:]], axis=-1)

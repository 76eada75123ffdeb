import numpy as np

values = {"s": [0, 3], "b": [1, 2], "h": [1, 6], "d": [7, 12, 16, 40], "r": [0, 4, 16]}


def reference(x, cos, sin, r):
    cos, sin = cos[:, None, None], sin[:, None, None]
    u, v = np.split(x[..., :r], 2, axis=-1)
    rotated = x[..., :r] * cos + np.concatenate([-v, u], axis=-1) * sin
    return np.concatenate([rotated, x[..., r:]], axis=-1)

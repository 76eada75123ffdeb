import numpy as np

values = {"d": [1, 6, 12, 16, 41, 128], "r": [0, 2, 4, 16, 128], "h": [0, 1, 3, 9]}


def reference(x, cos, sin, r):
    cos, sin = cos[:, None, None], sin[:, None, None]
    u, v = np.split(x[..., :r], 2, axis=-1)
    rotated = x[..., :r] * cos + np.concatenate([-v, u], axis=-1) * sin
    return np.concatenate([rotated, x[..., r:]], axis=-1)

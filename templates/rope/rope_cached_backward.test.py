import numpy as np

values = {"s": [0, 3], "b": [1, 2], "h": [1, 6], "d": [7, 12, 16, 40], "r": [0, 4, 16]}


def reference(dy, cos, sin, r):
    cos, sin = cos[:, None, None], sin[:, None, None]
    u, v = np.split(dy[..., :r] * sin, 2, axis=-1)
    rotated = dy[..., :r] * cos + np.concatenate([v, -u], axis=-1)
    return np.concatenate([rotated, dy[..., r:]], axis=-1)

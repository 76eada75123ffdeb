import numpy as np

values = {"d": [1, 6, 12, 16, 41, 128], "r": [0, 2, 4, 16, 128], "h": [0, 1, 3, 9]}


def reference(dy, cos, sin, r):
    cos, sin = cos[:, None, None], sin[:, None, None]
    u, v = np.split(dy[..., :r] * sin, 2, axis=-1)
    rotated = dy[..., :r] * cos + np.concatenate([v, -u], axis=-1)
    return np.concatenate([rotated, dy[..., r:]], axis=-1)

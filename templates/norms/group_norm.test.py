import numpy as np

values = {"n": [0, 1], "c": [1, 4], "groups": [1, 2], "s": [0, 3, 64, 257, 33_000]}


def inputs(x, weight, c):
    # Six simulators differ in shared memory, so only a few long rows are affordable.
    return {} if x.size < 2000 or (c == 1 and weight is not None) else None


def reference(x, groups, weight, bias, eps, n, c, s):
    length = c // groups * s
    rows = x.reshape(n, groups, length)
    mean = rows.sum(axis=2) / max(length, 1)
    centred = rows - mean[..., None]
    rstd = 1 / np.sqrt((centred**2).sum(axis=2) / max(length, 1) + eps)
    y = (centred * rstd[..., None]).reshape(x.shape)
    y = y * (1 if weight is None else weight[:, None]) + (0 if bias is None else bias[:, None])
    return {"y": y, "mean": mean, "rstd": rstd}

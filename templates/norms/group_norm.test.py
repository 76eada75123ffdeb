import numpy as np

values = {"groups": [1, 2]}


def reference(x, groups, weight, bias, eps, n, c, s):
    length = c // groups * s
    rows = x.reshape(n, groups, length)
    mean = rows.sum(axis=2) / max(length, 1)
    centred = rows - mean[..., None]
    rstd = 1 / np.sqrt((centred**2).sum(axis=2) / max(length, 1) + eps)
    y = (centred * rstd[..., None]).reshape(x.shape)
    y = y * (1 if weight is None else weight[:, None]) + (0 if bias is None else bias[:, None])
    return {"y": y, "mean": mean, "rstd": rstd}

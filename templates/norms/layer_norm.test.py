import numpy as np

# Long rows are slow to simulate. They share their code with group_norm, which tries a few.
values = {"rows": [0, 1, 2], "cols": [0, 1, 33, 64, 520]}


def reference(x, weight, bias, eps, cols):
    mean = x.sum(axis=1) / max(cols, 1)
    centred = x - mean[:, None]
    rstd = 1 / np.sqrt((centred**2).sum(axis=1) / max(cols, 1) + eps)
    y = centred * rstd[:, None] * (1 if weight is None else weight) + (0 if bias is None else bias)
    return {"y": y, "mean": mean, "rstd": rstd}

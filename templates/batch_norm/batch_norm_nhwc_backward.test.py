import numpy as np

values = {"pixels": [0, 1, 8, 33, 65, 520], "c": [0, 1, 3, 8, 33, 72]}


def reference(dy, x, mean, rstd, weight, y, pixels):
    g, xh = dy if y is None else np.where(y <= 0, 0, dy), (x - mean) * rstd
    dweight, dbias = (g * xh).sum(axis=0), g.sum(axis=0)
    dx = weight * rstd * (g - (dbias + xh * dweight) / max(pixels, 1))
    return {"dx": dx, "dweight": dweight, "dbias": dbias, "dz": g}

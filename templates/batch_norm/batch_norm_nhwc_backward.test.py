import numpy as np


def reference(dy, x, mean, rstd, weight, y, pixels):
    g, xh = dy if y is None else np.where(y <= 0, 0, dy), (x - mean) * rstd
    dweight, dbias = (g * xh).sum(axis=0), g.sum(axis=0)
    dx = weight * rstd * (g - (dbias + xh * dweight) / max(pixels, 1))
    return {"dx": dx, "dweight": dweight, "dbias": dbias, "dz": g}

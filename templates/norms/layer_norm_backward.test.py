values = {"rows": [0, 1, 5], "cols": [0, 33, 64, 1025, 8200]}


def inputs(x, rows):
    return {} if x.size < 6000 or rows == 1 else None  # wide rows are slow to simulate


def reference(dy, x, mean, rstd, weight, cols):
    def row_mean(values):
        return values.sum(axis=1, keepdims=True) / max(cols, 1)

    xh = (x - mean[:, None]) * rstd[:, None]
    g = dy if weight is None else dy * weight
    dx = rstd[:, None] * (g - row_mean(g) - xh * row_mean(g * xh))
    return {"dx": dx, "dweight": (dy * xh).sum(axis=0), "dbias": dy.sum(axis=0)}

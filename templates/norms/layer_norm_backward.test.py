def reference(dy, x, mean, rstd, weight, cols):
    def row_mean(values):
        return values.sum(axis=1, keepdims=True) / max(cols, 1)

    xh = (x - mean[:, None]) * rstd[:, None]
    g = dy if weight is None else dy * weight
    dx = rstd[:, None] * (g - row_mean(g) - xh * row_mean(g * xh))
    return {"dx": dx, "dweight": (dy * xh).sum(axis=0), "dbias": dy.sum(axis=0)}

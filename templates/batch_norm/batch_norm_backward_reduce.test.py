def reference(g, x, mean, rstd):
    sum_g, sum_gx = g.sum(axis=(0, 2)), (g * (x - mean[:, None])).sum(axis=(0, 2))
    return {"sum_g": sum_g, "sum_gx": sum_gx, "dweight": sum_gx * rstd, "dbias": sum_g}

values = {"n": [0, 1, 3], "c": [0, 1, 8], "s": [0, 1, 8, 33, 65, 1025, 4104]}


def reference(g, x, mean, rstd):
    sum_g, sum_gx = g.sum(axis=(0, 2)), (g * (x - mean[:, None])).sum(axis=(0, 2))
    return {"sum_g": sum_g, "sum_gx": sum_gx, "dweight": sum_gx * rstd, "dbias": sum_g}

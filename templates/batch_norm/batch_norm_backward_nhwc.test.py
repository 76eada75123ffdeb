values = {"pixels": [0, 1, 8, 33, 65, 520], "c": [0, 1, 3, 8, 33, 72], "N": [7]}


def reference(g, x, mean, rstd, weight, sum_g, sum_gx, N):
    scale = rstd if weight is None else rstd * weight
    slope = rstd**2 * sum_gx / N
    return scale * (g - sum_g / N - (x - mean) * slope)

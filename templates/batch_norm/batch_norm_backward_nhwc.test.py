values = {"N": [7]}


def reference(g, x, mean, rstd, weight, sum_g, sum_gx, N):
    scale = rstd if weight is None else rstd * weight
    slope = rstd**2 * sum_gx / N
    return scale * (g - sum_g / N - (x - mean) * slope)

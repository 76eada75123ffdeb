values = {"groups": [1, 3]}


def reference(dy, x, mean, rstd, weight, n, c, s, groups):
    def per_channel(statistic):
        return statistic.repeat(c // groups, axis=1)[..., None]

    def group_mean(terms):
        length = c // groups * s
        return per_channel(terms.reshape(n, groups, length).sum(axis=2) / max(length, 1))

    xh = (x - per_channel(mean)) * per_channel(rstd)
    g = dy if weight is None else dy * weight[:, None]
    dx = per_channel(rstd) * (g - group_mean(g) - xh * group_mean(g * xh))
    return {"dx": dx, "dweight": (dy * xh).sum(axis=(0, 2)), "dbias": dy.sum(axis=(0, 2))}

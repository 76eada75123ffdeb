def reference(x, n, s):
    count = max(n * s, 1)
    mean = x.sum(axis=(0, 2)) / count
    return {"mean": mean, "var": ((x - mean[:, None]) ** 2).sum(axis=(0, 2)) / count}

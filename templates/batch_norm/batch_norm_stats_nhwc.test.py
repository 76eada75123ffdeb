def reference(x, pixels):
    count = max(pixels, 1)
    mean = x.sum(axis=0) / count
    return {"mean": mean, "var": ((x - mean) ** 2).sum(axis=0) / count}

values = {"pixels": [0, 1, 8, 33, 65, 520], "c": [0, 1, 3, 8, 33, 72]}


def reference(x, pixels):
    count = max(pixels, 1)
    mean = x.sum(axis=0) / count
    return {"mean": mean, "var": ((x - mean) ** 2).sum(axis=0) / count}

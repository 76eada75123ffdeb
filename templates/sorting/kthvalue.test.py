import numpy as np

values = {"rows": [0, 1, 2], "n": [1, 33, 300, 32769], "k": [1, 33]}


def inputs(rows, n):
    return {} if n < 1000 or rows == 1 else None  # long rows are slow to simulate


def reference(x, k):
    indices = np.argsort(x, kind="stable")[:, k - 1]
    return {"values": x[np.arange(len(x)), indices], "indices": indices}

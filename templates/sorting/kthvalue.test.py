import numpy as np

values = {"rows": [0, 1, 3], "n": [1, 33, 65, 1025, 32769], "k": [1, 33, 1000]}


def reference(x, k):
    indices = np.argsort(x, kind="stable")[:, k - 1]
    return {"values": x[np.arange(len(x)), indices], "indices": indices}

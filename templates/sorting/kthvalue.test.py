import numpy as np


def reference(x, k):
    indices = np.argsort(x, kind="stable")[:, k - 1]
    return {"values": x[np.arange(len(x)), indices], "indices": indices}

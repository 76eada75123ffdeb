import numpy as np

values = {"rows": [0, 1, 3], "n": [0, 1, 33, 65, 1025, 8193]}


def reference(x, descending):
    indices = np.argsort(-x if descending else x, kind="stable")
    return {"values": np.take_along_axis(x, indices, 1), "indices": indices}

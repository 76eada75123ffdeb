import numpy as np


def reference(x, descending):
    indices = np.argsort(-x if descending else x, kind="stable")
    return {"values": np.take_along_axis(x, indices, 1), "indices": indices}

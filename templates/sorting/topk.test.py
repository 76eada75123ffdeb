import numpy as np

values = {"rows": [0, 1, 3], "n": [1, 33, 65, 2100, 16385], "k": [0, 1, 33, 2049]}


def reference(x, k, largest):
    indices = np.argsort(-x if largest else x, kind="stable")[:, :k]
    return {"values": np.take_along_axis(x, indices, 1), "indices": indices}

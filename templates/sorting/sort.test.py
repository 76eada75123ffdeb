import numpy as np

# Rows too long for one block are slow to simulate. tests/kernels has them.
values = {"rows": [0, 1, 3], "n": [0, 1, 33, 65, 513]}


def reference(x, descending):
    indices = np.argsort(-x if descending else x, kind="stable")
    return {"values": np.take_along_axis(x, indices, 1), "indices": indices}

import numpy as np

# Rows too long for one block are slow to simulate. tests/kernels has them.
values = {"rows": [0, 1, 3], "n": [1, 33, 65, 513]}


def _last_of_mode(row):
    distinct, counts = np.unique(row, return_counts=True)
    return np.flatnonzero(row == distinct[counts.argmax()])[-1]


def reference(x):
    indices = np.array([_last_of_mode(row) for row in x], int)
    return {"values": x[np.arange(len(x)), indices], "indices": indices}

import numpy as np


def _last_of_mode(row):
    distinct, counts = np.unique(row, return_counts=True)
    return np.flatnonzero(row == distinct[counts.argmax()])[-1]


def reference(x):
    indices = np.array([_last_of_mode(row) for row in x], int)
    return {"values": x[np.arange(len(x)), indices], "indices": indices}

import numpy as np


def inputs(rng, rows, n):
    """Values that differ in one byte take one pass, which keeps long rows quick to simulate."""
    return {"x": 4 ** rng.integers(0, 4, (rows, n))} if n > 1000 else {}


def reference(x, k, largest):
    indices = np.argsort(-x if largest else x, kind="stable")[:, :k]
    return {"values": np.take_along_axis(x, indices, 1), "indices": indices}

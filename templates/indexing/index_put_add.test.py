import numpy as np


def inputs(rng, rows, n):
    return {"indices": rng.integers(-rows - 1, rows + 1, n)}


def reference(dst, indices, values, rows):
    valid = (indices >= -rows) & (indices < rows)
    result = dst.copy()
    np.add.at(result, indices[valid], values[valid])
    return result

import numpy as np

values = {"rows": [0, 2, 300], "n": [0, 1, 33, 1100], "d": [0, 1, 8, 33]}


def inputs(rng, rows, n):
    return {"indices": rng.integers(-rows - 1, rows + 1, n)}


def reference(dst, indices, values, rows):
    valid = (indices >= -rows) & (indices < rows)
    result = dst.copy()
    np.add.at(result, indices[valid], values[valid])
    return result

import numpy as np

values = {"rows": [0, 2, 300], "n": [0, 33, 250], "d": [0, 3, 8]}


def inputs(rng, rows, n):
    return {"indices": rng.integers(-rows - 1, rows + 1, n)}


def reference(dst, indices, values, rows):
    valid = (indices >= -rows) & (indices < rows)
    result = dst.copy()
    np.add.at(result, indices[valid], values[valid])
    return result

import numpy as np

# No norm of the made-up data is so close to this limit that rounding decides.
values = {"max_norm": [1.7], "p": [2.0, 1.5], "rows": [0, 1, 70], "n": [0, 1, 50]}


def inputs(rng, rows, n):
    return {"indices": rng.integers(-rows - 2, rows + 2, n)}


def reference(weight, indices, max_norm, p, rows):
    listed = np.isin(np.arange(rows), np.where(indices < 0, indices + rows, indices))
    norm = (np.abs(weight) ** p).sum(axis=1) ** (1 / p)
    return weight * np.where(listed & (norm > max_norm), max_norm / (norm + 1e-7), 1)[:, None]

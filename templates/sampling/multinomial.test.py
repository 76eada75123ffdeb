import numpy as np

values = {"rows": [0, 1, 3]}


def inputs(rng, rows, k, s):
    # Small integers, whose sums are exact in any order.
    return {
        "weights": rng.integers(0, 4, (rows, k)),
        "u": rng.integers(0, 2**24, (rows, s)) / 2**24,
    }


def reference(weights, u):
    drawn = np.full(u.shape, -1)
    for r, sums in enumerate(weights.cumsum(axis=1)):
        if sums.any():
            drawn[r] = np.searchsorted(sums, u[r] * sums[-1], side="right")
    return drawn

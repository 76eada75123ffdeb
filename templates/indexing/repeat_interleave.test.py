import numpy as np

values = {"total": [0, 1, 100, 9000]}


def inputs(rng, n):
    return {"repeats": rng.integers(-1, 6, n)}


def reference(repeats, total):
    repeated = np.repeat(np.arange(len(repeats)), repeats.clip(min=0))
    return np.append(repeated, np.full(total, -1))[:total]

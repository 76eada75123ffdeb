import numpy as np

values = {"padding_idx": [-1, 1]}


def inputs(rng, rows, n):
    return {"indices": rng.integers(-1, rows + 1, n)}


def reference(dy, indices, rows, padding_idx, scale_by_freq):
    valid = (indices >= 0) & (indices < rows) & (indices != padding_idx)
    sums = np.zeros((rows, dy.shape[1]))
    np.add.at(sums, indices[valid], dy[valid])
    uses = np.bincount(indices[valid], minlength=rows)
    return sums / uses.clip(min=1)[:, None] if scale_by_freq else sums

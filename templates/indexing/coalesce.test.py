import numpy as np

values = {"nd": [2]}


def inputs(rng, nd, nnz):
    sizes = rng.integers(2, 8, nd)
    return {"sizes": sizes, "indices": rng.integers(-1, sizes[:, None] + 1, (nd, nnz))}


def reference(indices, values, sizes):
    valid = ((indices >= 0) & (indices < sizes[:, None])).all(axis=0)
    distinct, place = np.unique(indices[:, valid], axis=1, return_inverse=True)
    count = distinct.shape[1]
    out_indices, out_values = np.zeros_like(indices), np.zeros_like(values)
    out_indices[:, :count] = distinct
    np.add.at(out_values, place.ravel(), values[valid])
    return {"out_indices": out_indices, "out_values": out_values, "count": count}

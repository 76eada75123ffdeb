import numpy as np


def inputs(vars):
    return {"vars": np.abs(vars)}


def reference(means, vars, counts, eps):
    counts = np.maximum(counts, 0)[:, None]
    total = max(counts.sum(), 1)
    mean = (counts * means).sum(axis=0) / total
    m2 = (counts * (vars + (means - mean) ** 2)).sum(axis=0)
    return {
        "mean": mean,
        "var_unbiased": m2 / max(total - 1, 1),
        "rstd": (m2 / total + eps) ** -0.5,
    }

import numpy as np

values = {"batch": [2], "heads": [2], "queries": [1, 3, 8], "scale": [0.375]}


def reference(x, mask, scale, causal):
    excluded = np.triu(np.full(x.shape[2:], causal), 1)
    if mask is not None:
        excluded = excluded | mask[:, None]
    powers = np.where(excluded, 0, np.exp(scale * x))
    return powers / powers.sum(axis=3, keepdims=True).clip(min=1e-300)

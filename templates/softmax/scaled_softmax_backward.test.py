import numpy as np

values = {"batch": [2], "heads": [2], "queries": [1, 3, 8], "scale": [0.375]}


def inputs(y, causal):
    powers = np.tril(np.exp(y)) if causal else np.exp(y)
    return {"y": powers / powers.sum(axis=3, keepdims=True)}


def reference(dy, y, scale):
    return scale * y * (dy - (dy * y).sum(axis=3, keepdims=True))

import numpy as np


def inputs(y):
    return {"y": np.exp(y) / np.exp(y).sum(axis=1, keepdims=True)}


def reference(dy, y):
    return y * (dy - (dy * y).sum(axis=1, keepdims=True))

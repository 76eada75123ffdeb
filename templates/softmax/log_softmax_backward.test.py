import numpy as np


def inputs(y):
    return {"y": y - np.log(np.exp(y).sum(axis=1, keepdims=True))}


def reference(dy, y):
    return dy - np.exp(y) * dy.sum(axis=1, keepdims=True)

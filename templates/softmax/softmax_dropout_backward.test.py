import numpy as np

values = {"batch": [2], "heads": [1], "queries": [3], "p": [0.25]}


def inputs(probs):
    return {"probs": np.exp(probs) / np.exp(probs).sum(axis=3, keepdims=True)}


def reference(dy, probs, keep, p):
    g = dy * keep / (1 - p)
    return probs * (g - (g * probs).sum(axis=3, keepdims=True))

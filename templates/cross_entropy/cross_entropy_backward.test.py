import numpy as np

values = {"smoothing": [0.0, 0.125], "ignore_index": [1]}


def inputs(rng, x, rows, classes):
    return {"labels": rng.integers(-1, classes + 1, rows), "lse": np.logaddexp.reduce(x, axis=1)}


def reference(dloss, x, labels, lse, classes, smoothing, ignore_index):
    is_label = np.arange(classes) == labels[:, None]
    target = (1 - smoothing) * is_label + smoothing / max(classes, 1)
    counts = is_label.any(axis=1) & (labels != ignore_index)
    return (counts * dloss)[:, None] * (np.exp(x - lse[:, None]) - target)

import numpy as np

values = {"smoothing": [0.0, 0.125], "ignore_index": [1]}


def inputs(rng, x, rows, classes, T):
    # In a row that lies far from 0, `lse` is too coarse, and the kernel reads the row again.
    far = 2**14 if T.name == "float16" else 2**24
    x = (x + far * (np.arange(rows) % 3 == 2)[:, None]).astype(T).astype(float)
    labels = rng.integers(-1, classes + 1, rows)
    return {"x": x, "labels": labels, "lse": np.logaddexp.reduce(x, axis=1)}


def reference(dloss, x, labels, classes, smoothing, ignore_index):
    lse = np.logaddexp.reduce(x, axis=1)
    is_label = np.arange(classes) == labels[:, None]
    target = (1 - smoothing) * is_label + smoothing / max(classes, 1)
    counts = is_label.any(axis=1) & (labels != ignore_index)
    return (counts * dloss)[:, None] * (np.exp(x - lse[:, None]) - target)

import numpy as np

values = {"smoothing": [0.0, 0.125], "ignore_index": [1]}


def inputs(rng, rows, classes):
    return {"labels": rng.integers(-1, classes + 1, rows)}


def reference(x, labels, classes, smoothing, ignore_index):
    is_label = np.arange(classes) == labels[:, None]
    target = (1 - smoothing) * is_label + smoothing / max(classes, 1)
    counts = is_label.any(axis=1) & (labels != ignore_index)
    lse = np.logaddexp.reduce(x, axis=1)
    return {"loss": np.where(counts, lse - (target * x).sum(axis=1), 0), "lse": lse}


shapes = [
    {"rows": rows, "classes": classes, "T": dtype}
    for dtype in ("bf16", "f16")
    for rows in (16, 128, 512, 2048, 8192)
    for classes in (1000, 4096, 8192, 32000, 128256)
    if rows * classes <= 1 << 28
]

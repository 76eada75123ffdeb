import numpy as np


def reference(x, weight, bias, eps, cols):
    mean = x.sum(axis=1) / max(cols, 1)
    centred = x - mean[:, None]
    rstd = 1 / np.sqrt((centred**2).sum(axis=1) / max(cols, 1) + eps)
    y = centred * rstd[:, None] * (1 if weight is None else weight) + (0 if bias is None else bias)
    return {"y": y, "mean": mean, "rstd": rstd}


shapes = [
    {"rows": rows, "cols": cols, "T": dtype}
    for dtype in ("bf16", "f16")
    for rows in (8, 256, 2048, 16384, 262144)
    for cols in (64, 192, 512, 768, 1280, 2048, 4096, 6144, 8192, 12288)
    if rows * cols <= 1 << 26
]

import numpy as np

# A rate that reaches the dropout variants yet drops nothing. tests/kernels checks the draws.
values = {"b": [0, 1, 3], "t": [0, 1, 9], "u": [0, 1, 5], "h": [0, 3, 12, 64], "p": [0, 1e-9]}


def inputs(rng, b, t, u):
    return {"f_len": rng.integers(t // 2, t + 1, b), "g_len": rng.integers(u // 2, u + 1, b)}


def reference(f, g, f_len, g_len, relu, with_keep, t, u, h):
    frames, columns = np.arange(t) < f_len[:, None], np.arange(u) < g_len[:, None]
    total = f[:, :, None] + g[:, None]
    keep = frames[:, :, None, None] & columns[:, None, :, None] & ((total > 0) | (not relu))
    return {"y": total * keep, "keep": keep[..., : h * with_keep]}

import numpy as np

values = {"b": [0, 2], "t": [0, 5, 70], "u": [0, 1, 5], "h": [0, 3, 8, 136], "p": [0.0, 0.5]}


def inputs(rng, b, t, u):
    return {"f_len": rng.integers(t // 2, t + 1, b), "g_len": rng.integers(u // 2, u + 1, b)}


def reference(dy, f_len, g_len, keep, p, t, u):
    frames, columns = np.arange(t) < f_len[:, None], np.arange(u) < g_len[:, None]
    valid = frames[:, :, None, None] & columns[:, None, :, None]
    passed = dy * (valid if keep is None else valid & keep) / (1 - p)
    return {"df": passed.sum(axis=2), "dg": passed.sum(axis=1)}

import numpy as np

values = {
    "b": [0, 1, 2],
    "t": [1, 2, 9],
    "u": [1, 3, 33, 65, 300],
    "v": [2, 29, 250, 600, 1100],
    "blank": [0],
}


def inputs(rng, b, t, u, v):
    return {
        "labels": rng.integers(1, v, (b, u - 1)),
        "f_len": rng.integers(t // 2, t, b) + 1,
        "y_len": rng.integers(max(u - 2, 0), u, b),
    }


def reference(x, labels, f_len, y_len, blank, b, t, u):
    log_probs = x - np.log(np.exp(x).sum(axis=-1, keepdims=True))
    beta = np.full((b, t + 1, u + 1), -np.inf)
    for n, (frames, last) in enumerate(zip(f_len, y_len, strict=True)):
        beta[n, frames, last] = 0  # where the last blank leads
        for i, j in reversed(list(np.ndindex(frames, last + 1))):
            by_blank = beta[n, i + 1, j] + log_probs[n, i, j, blank]
            by_label = beta[n, i, j + 1] + (log_probs[n, i, j, labels[n, j]] if j < last else 0)
            beta[n, i, j] = np.logaddexp(by_blank, by_label)
        beta[n, frames, last] = -np.inf
    return {"loss": -beta[:, 0, 0], "beta": beta[:, :t, :u]}

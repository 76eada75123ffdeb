import numpy as np

values = {
    "b": [0, 1, 2],
    "t": [1, 2, 5],
    "u": [1, 2, 5],
    "v": [2, 29, 256, 500, 1100],
    "blank": [0],
}


def inputs(rng, b, t, u, v):
    return {
        "labels": rng.integers(1, v, (b, u - 1)),
        "f_len": rng.integers(t // 2, t, b) + 1,
        "y_len": rng.integers(u // 2, u, b),
    }


def reference(dloss, x, labels, f_len, y_len, alpha, beta, lse, blank):
    dx = np.zeros_like(x)
    for n, (frames, last) in enumerate(zip(f_len, y_len, strict=True)):
        for i, j in np.ndindex(frames, last + 1):
            weights = dloss[n] * np.exp(alpha[n, i, j] - beta[n, 0, 0] + x[n, i, j] - lse[n, i, j])
            onward = np.full_like(weights, np.exp(beta[n, i, j]))
            onward[blank] -= np.exp(beta[n, i + 1, j]) if i + 1 < frames else j == last
            if j < last:
                onward[labels[n, j]] -= np.exp(beta[n, i, j + 1])
            dx[n, i, j] = weights * onward
    return dx

import numpy as np

values = {"lr": [0.5], "beta1": [0.9, 0.0], "beta2": [0.999]}


def inputs(exp_avg_sq, rng):
    return {"exp_avg_sq": np.abs(exp_avg_sq) + 1, "step": rng.integers(1, 1000)}


def reference(param, grad, exp_avg, exp_avg_sq, step, lr, beta1, beta2, eps, weight_decay):
    m = beta1 * exp_avg + (1 - beta1) * grad
    v = beta2 * exp_avg_sq + (1 - beta2) * grad**2
    change = m / (1 - beta1**step) / (np.sqrt(v / (1 - beta2**step)) + eps)
    return {"param": param - lr * (weight_decay * param + change), "exp_avg": m, "exp_avg_sq": v}

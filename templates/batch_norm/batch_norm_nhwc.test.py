import numpy as np


def reference(x, weight, bias, z, running_mean, running_var, momentum, eps, relu, pixels):
    mean = x.sum(axis=0) / max(pixels, 1)
    m2 = ((x - mean) ** 2).sum(axis=0)
    rstd = 1 / np.sqrt(m2 / max(pixels, 1) + eps)
    y = (x - mean) * rstd * weight + bias + (0 if z is None else z)
    results = {"y": np.maximum(y, 0) if relu else y, "mean": mean, "rstd": rstd}
    share = momentum if pixels else 0
    if running_mean is not None:
        results["running_mean"] = (1 - share) * running_mean + share * mean
    if running_var is not None:
        results["running_var"] = (1 - share) * running_var + share * m2 / max(pixels - 1, 1)
    return results

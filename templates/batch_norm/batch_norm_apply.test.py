import numpy as np


def reference(x, mean, rstd, weight, bias, z, relu):
    scale = rstd if weight is None else rstd * weight
    y = (
        (x - mean[:, None]) * scale[:, None]
        + (0 if bias is None else bias[:, None])
        + (0 if z is None else z)
    )
    return np.maximum(y, 0) if relu else y

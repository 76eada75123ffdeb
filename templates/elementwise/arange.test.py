import numpy as np

values = {"start": [-7.0], "step": [3.0, -1.0]}


def reference(n, start, step):
    return start + np.arange(n) * step

import numpy as np

values = {"start": [-1.5], "end": [4.0]}


def reference(n, start, end):
    return np.linspace(start, end, n)

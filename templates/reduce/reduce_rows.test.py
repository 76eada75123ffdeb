import numpy as np

values = {"op": [0, 1, 2, 3]}


def inputs(rng, x, op):
    # A long product of ordinary values would vanish.
    if op == 1:
        return {"x": np.where(rng.random(x.shape) * x.shape[1] < 4, x, np.copysign(1, x))}
    return {}


def reference(x, op):
    function, identity = [(np.sum, 0), (np.prod, 1), (np.max, -np.inf), (np.min, np.inf)][op]
    return function(x, axis=1, initial=identity)

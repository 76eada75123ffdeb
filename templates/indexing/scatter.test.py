import numpy as np

values = {"op": [0, 1, 2, 3], "w": [1, 3]}
# From sm_90 on it adds with assembly, which `warpbuild test --device` proves.
accepted_gaps = ["target sm_90", "target sm_100", "target sm_120"]


_SET = 1
_COMBINE = {0: np.add, _SET: lambda old, new: new, 2: np.maximum, 3: np.minimum}


def inputs(rng, dst, updates, op, rows, n, w):
    starts = rng.integers(-2, rows + 2, n)
    if op == _SET:  # all writers of an element agree
        written = starts[:, None, None] + np.arange(w)[:, None] + np.arange(dst.shape[1])
        return {"starts": starts, "updates": written % 100}
    # Sums of small integers are exact in any order.
    return {"starts": starts, "dst": dst.round(), "updates": updates.round()}


def reference(dst, starts, updates, op, rows, w):
    result = dst.copy()
    for start, update in zip(starts, updates, strict=True):
        if 0 <= start <= rows - w:
            result[start : start + w] = _COMBINE[op](result[start : start + w], update)
    return result

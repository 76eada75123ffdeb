import numpy as np


def reference(x):
    mantissa, exponent = np.frexp(x)
    return {"mantissa": mantissa, "exponent": exponent}

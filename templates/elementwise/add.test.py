values = {"alpha": [1.0, -0.75]}


def reference(a, b, alpha):
    return a + alpha * b

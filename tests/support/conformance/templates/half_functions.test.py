tolerance = 2e-2  # the results were rounded to 16 bits


def inputs(x):
    return {"x": abs(x) + 0.0625}

def inputs(x, small):
    return {"x": abs(x) + 0.0625, "small": small.clip(-2, 2)}

def reference(x, weight, bias):
    return x @ weight.T + (0 if bias is None else bias)


shapes = [
    {"rows": rows, "n": n, "k": k, "T": dtype}
    for dtype in ("bf16", "f16")
    for rows in (16, 128, 512, 1024, 2048, 8192)
    for n in (1024, 4096, 12288)
    for k in (1024, 4096)
]

"""warpkernels.adamw against torch's fused AdamW, on tensors in the shapes of GPT-2's parameters.

Usage: python benchmarks/adamw.py BUILD
"""

import functools
import statistics
import sys
import time
from pathlib import Path

import torch
from timing import describe_machine, load_library, median_seconds, print_header, print_row

WIDTH, LAYERS, VOCABULARY, POSITIONS = 768, 12, 50257, 1024
SETTINGS = {"lr": 1e-3, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.01}


def shapes():
    norm = [(WIDTH,), (WIDTH,)]
    linears = [(3 * WIDTH, WIDTH), (WIDTH, WIDTH), (4 * WIDTH, WIDTH), (WIDTH, 4 * WIDTH)]
    layer = [*norm, *norm, *linears, *((rows,) for rows, _ in linears)]
    return [(VOCABULARY, WIDTH), (POSITIONS, WIDTH), *layer * LAYERS, *norm]


def state(dtype):
    torch.manual_seed(0)
    lists = [[torch.rand(s, device="cuda", dtype=dtype) for s in shapes()] for _ in range(4)]
    return lists, [torch.ones((), device="cuda") for _ in shapes()]


def host_seconds(call):
    times = []
    for _ in range(50):
        torch.cuda.synchronize()
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    library = load_library(Path(sys.argv[1]))
    print(describe_machine(), end="\n\n")
    print_header("dtype", "Time", "warpkernels, ms", "torch, ms", "Ratio")
    for dtype in (torch.float32, torch.bfloat16):
        (ours, steps), (theirs, _) = state(dtype), state(dtype)
        fused = functools.partial(torch._fused_adamw_, amsgrad=False, maximize=False)
        calls = {
            "ours": functools.partial(library.adamw, *ours, steps, **SETTINGS),
            "theirs": functools.partial(fused, *theirs, [], steps, **SETTINGS),
        }
        for call in calls.values():
            call()
        torch.testing.assert_close(ours, theirs)
        on_the_host = {name: host_seconds(call) for name, call in calls.items()}
        for what, times in (("device", median_seconds(calls)), ("host", on_the_host)):
            figures = (1e3 * times["ours"], 1e3 * times["theirs"], times["ours"] / times["theirs"])
            print_row(dtype, what, *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main()

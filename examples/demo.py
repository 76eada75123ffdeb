"""Runs one softmax call at both warp sizes, on the simulators, and checks it against NumPy.

warpbuild build --kernels softmax --out build/demo
python examples/demo.py build/demo
"""

import argparse
import importlib
import sys
from pathlib import Path

import numpy as np

ROWS, COLS = 100, 1000
TOLERANCE = 1e-5


def numpy_softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(axis=-1, keepdims=True)


def show(*cells):
    print("{:8}{:11}{:43}{:13}{:12}{}".format(*map(str, cells)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="the folder given to `warpbuild build --out`")
    packages = parser.parse_args().build / "python"
    if not (packages / "warpkernels").is_dir():
        parser.error(f"{packages} has no warpkernels; run `warpbuild build` first")
    sys.path.insert(0, str(packages))
    warpkernels = importlib.import_module("warpkernels")

    x = np.random.default_rng(0).normal(scale=3, size=(ROWS, COLS)).astype(np.float32)
    expected = numpy_softmax(x)

    print(f"warpkernels.softmax(x), where x is f32[{ROWS}, {COLS}]\n")
    show("target", "warp size", "variant", "grid", "block", "relative error against NumPy")
    status = 0
    for target in ("sim32", "sim64"):
        with warpkernels.use(target):
            plan = warpkernels.plan(warpkernels.softmax, x)
            y = warpkernels.softmax(x)
        error = np.abs(y / expected - 1).max()
        matches = error <= TOLERANCE  # false for NaN too
        verdict = f"{error:.1e} {'ok' if matches else 'MISMATCH'}"
        show(target, plan.warp_size, plan.variant, plan.grid, plan.block, verdict)
        status |= not matches
    return status


if __name__ == "__main__":
    sys.exit(main())

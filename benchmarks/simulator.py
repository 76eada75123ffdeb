"""Times a softmax on each plain simulator, against NumPy in the same run.

    warpbuild build --kernels softmax --targets sim32,sim64 --out build/simulators
    python benchmarks/simulator.py build/simulators

Exits with 1 if a simulator misses the goal.
"""

import argparse
import importlib
import sys
import time
from pathlib import Path

import numpy as np

SHAPE = (4096, 1024)
GOAL = 10  # times NumPy's time
ROUNDS = 15


def numpy_softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def processor_seconds(function, x):
    start = time.thread_time()
    function(x)
    return time.thread_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("build", type=Path)
    sys.path.insert(0, str(parser.parse_args().build / "python"))
    library = importlib.import_module("warpkernels")
    x = np.random.default_rng(0).standard_normal(SHAPE, np.float32)

    print("| Target | ms | NumPy's ms | Ratio |\n|---|---:|---:|---:|")
    ratios = []
    for target in ("sim32", "sim64"):
        with library.use(target):
            np.testing.assert_allclose(library.softmax(x), numpy_softmax(x), rtol=1e-4)
            # In turns, so that both see the same machine.
            rounds = [
                [processor_seconds(function, x) for function in (library.softmax, numpy_softmax)]
                for _ in range(ROUNDS)
            ]
        simulated, reference = np.median(rounds, axis=0)
        ratios.append(simulated / reference)
        print(f"| `{target}` | {1e3 * simulated:.0f} | {1e3 * reference:.1f} | {ratios[-1]:.1f} |")
    return int(max(ratios) > GOAL)


if __name__ == "__main__":
    sys.exit(main())

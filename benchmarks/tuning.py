"""What `warpbuild tune` makes of naive settings, beside the headers' own, at sizes it has not seen.

python benchmarks/tuning.py  # needs a GPU
"""

import argparse
import functools
import itertools
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from random import Random

import torch
from cases import random
from timing import describe_machine, print_header, print_row

from warpbuild import cli
from warpbuild.authoring.timing import median_seconds
from warpbuild.testing.gpu import find_gpu
from warpbuild.testing.library import load_library

REPOSITORY = Path(__file__).parents[1]
SHAPES = 40
# One setting for every size, in place of each definition that the file has for a tunable.
NAIVE = {
    "norms/normalize.yaml": {"prefetches": "false"},
    "norms/layer_norm.yaml": {"held_vectors": "1"},
    "cross_entropy/cross_entropy.cu.j2": {"most_threads": "128", "tiles": "1"},
    "matrix/linear.cu.j2": {"is_worthwhile": "false"},
}


def labels(rows, classes):
    return torch.randint(classes, (rows,), device="cuda")


def draw(*ranges):
    """Multiples of 8, spread evenly over the orders of magnitude."""
    rng = Random(0)
    drawn = ([round(a * (b / a) ** rng.random() / 8) * 8 for a, b in ranges] for _ in range(200))
    return [tuple(sizes) for sizes in drawn if sizes[0] * sizes[1] <= 1 << 27][:SHAPES]


UNSEEN = {
    "layer_norm": (
        draw((8, 16384), (64, 16384)),
        lambda rows, cols: (random(rows, cols), random(cols), random(cols)),
    ),
    "cross_entropy": (
        draw((16, 8192), (1000, 128256)),
        lambda rows, classes: (random(rows, classes), labels(rows, classes)),
    ),
    "linear": (
        draw((16, 8192), (1024, 12288), (1024, 4096)),
        lambda rows, n, k: (random(rows, k), random(n, k), random(n)),
    ),
}


def warpbuild(*words):
    if status := cli.main([str(word) for word in words]):
        raise SystemExit(status)


def copy_project(folder):
    shutil.copytree(
        REPOSITORY / "templates",
        folder / "templates",
        ignore=shutil.ignore_patterns("*.tuned.yaml"),
    )
    return Path(shutil.copy(REPOSITORY / "targets.yaml", folder)).parent


def make_naive(project):
    for name, settings in NAIVE.items():
        path = project / "templates" / name
        text = path.read_text()
        for key, value in settings.items():
            text, count = re.subn(rf"(?m)^( +{key}): [^[\n].*", rf"\1: {value}", text)
            assert count == 1, (name, key)
        path.write_text(text)
    for kernel in UNSEEN:
        (path,) = project.glob(f"templates/*/{kernel}.test.py")
        path.write_text(path.read_text() + 'shapes = [s for s in shapes if s["T"] == "bf16"]\n')
    return project


def build(project, name, kernels, gpu):
    out = project / name
    warpbuild(
        "build",
        project,
        "--kernels",
        ",".join(kernels),
        "--targets",
        gpu.architecture,
        "--out",
        out,
    )
    return load_library(out).package


def tune(project, kernel, gpu):
    """The seconds for which it needs the GPU."""
    warpbuild("tune", project, "--kernels", kernel, "--build-for", gpu.architecture)
    start = time.monotonic()
    warpbuild("tune", project, "--built", project / "build/tune")
    return time.monotonic() - start


def planning_seconds(libraries, kernel, inputs):
    """Of the host, for all of a call but its launch."""
    least = [1.0] * len(libraries)
    for _, (index, library) in itertools.product(range(20), enumerate(libraries)):
        start = time.perf_counter()
        for _ in range(200):
            library.plan(kernel, *inputs)
        least[index] = min(least[index], (time.perf_counter() - start) / 200)
    return least


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kernels", nargs="+", choices=UNSEEN, default=list(UNSEEN))
    kernels = parser.parse_args().kernels
    gpu = find_gpu()
    with tempfile.TemporaryDirectory() as scratch:
        by_hand = build(copy_project(Path(scratch, "by_hand")), "out", kernels, gpu)
        project = make_naive(copy_project(Path(scratch, "naive")))
        naive = build(project, "before", kernels, gpu)
        spent = {kernel: tune(project, kernel, gpu) for kernel in kernels}
        libraries = by_hand, naive, build(project, "after", kernels, gpu)

        print(f"\n{describe_machine()}; speed relative to the header's own settings\n")
        print_header(
            "Kernel", "Tuning, s", "Naive", "Tuned", "Within 3%", "Worst", "Best", "Host time"
        )
        for kernel in kernels:
            shapes, make_inputs = UNSEEN[kernel]
            before, after = {}, {}
            for shape in shapes:
                inputs = make_inputs(*shape)
                calls = [functools.partial(getattr(one, kernel), *inputs) for one in libraries]
                own, *others = median_seconds(gpu, calls)
                before[shape], after[shape] = (own / seconds for seconds in others)
            _, untuned, tuned = planning_seconds(libraries, kernel, inputs)
            print_row(
                f"`{kernel}`",
                f"{spent[kernel]:.0f}",
                *(f"{statistics.geometric_mean(one.values()):.2f} x" for one in (before, after)),
                f"{sum(speed >= 0.97 for speed in after.values())} of {len(after)}",
                *(
                    f"{after[at]:.2f} x at {at}"
                    for at in (f(after, key=after.get) for f in (min, max))
                ),
                f"{tuned / untuned:.2f} x",
            )


if __name__ == "__main__":
    main()

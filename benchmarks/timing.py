"""Times GPU work through torch, and prints Markdown tables. Shared by the benchmarks."""

import importlib
import sys
from pathlib import Path

import torch

from warpbuild.authoring import timing
from warpbuild.testing.gpu import find_gpu


def load_library(build: Path):
    sys.path.insert(0, str(build / "python"))
    return importlib.import_module("warpkernels")


def describe_machine() -> str:
    toolkit = f"ROCm {torch.version.hip}" if torch.version.hip else f"CUDA {torch.version.cuda}"
    return f"{torch.cuda.get_device_name()}, {toolkit}, torch {torch.__version__}"


def compiled(function):
    """torch.compile for exactly one shape, as it is fastest. Discards earlier compilations."""
    torch.compiler.reset()
    return torch.compile(function, dynamic=False, fullgraph=True)


def median_seconds(calls, runs=50):
    """Device time of each named call, measured as `warpbuild bench` does."""
    seconds = timing.median_seconds(find_gpu(), list(calls.values()), runs=runs)
    return dict(zip(calls, seconds, strict=True))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles):
    print_row(*titles)
    print("|" + "---|" * len(titles))

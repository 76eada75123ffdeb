"""Times GPU work through torch, and prints Markdown tables. Shared by the benchmarks."""

import functools
import importlib
import statistics
import sys
from pathlib import Path

import torch

ROUNDS = 5
CALLS_PER_ROUND = 10
HEAD_START_CYCLES = 500_000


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


@functools.cache
def _larger_than_l2():
    return torch.empty(1 << 29, dtype=torch.uint8, device="cuda")


def _time_calls(call, count):
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
    for start, end in events:
        # The GPU stays busy while the host enqueues the call, even a peer's many launches.
        torch.cuda._sleep(HEAD_START_CYCLES)
        _larger_than_l2().zero_()
        start.record()
        call()
        end.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) / 1e3 for start, end in events]


def median_seconds(calls, rounds=ROUNDS):
    """Device time of each named call, with a cold L2. They take turns, so drift hits all alike."""
    warm_up = {name: min(_time_calls(call, 3)) for name, call in calls.items()}
    times = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            times[name] += _time_calls(call, 1 if warm_up[name] > 5e-3 else CALLS_PER_ROUND)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles):
    print_row(*titles)
    print("|" + "---|" * len(titles))

"""A tunable kernel, and GPUs for `warpbuild tune` whose clocks a test can predict.

The functions that find those GPUs change the process that calls them, which is the one that does
the trials. So in the test's own process they only describe the GPU.
"""

import multiprocessing
import os
import signal
from pathlib import Path
from types import SimpleNamespace

from standins import CUDA, DeviceArray, Driver

from warpbuild.authoring.timing import Staged
from warpbuild.testing.calls import Call
from warpbuild.testing.gpu import Gpu

SCALE = """
{#---
args:
  x: in f32[n]
  y: out zeroed f32[n]
constants:
  per_thread: 1
let:
  threads: 32 if n else 64
tunable:
  per_thread: [1, 2, 4, 8]
  threads: [32, 64, 128, 2048]
launch: {block: threads, grid: "ceil_div(n, threads * per_thread)"}
---#}
{{ kernel }} {
  static_assert({{ per_thread }} < 8, "too many");
  const int64_t first = (blockIdx.x * threads + threadIdx.x) * {{ per_thread }};
  for (int64_t i = first; i < min(n, first + {{ per_thread }}); i++) y[i] = 2 * x[i];
}
"""
SHAPES = 'shapes = [{"n": n} for n in (1024, 2048, 4096, 8192, 16384)]\n'


def _in_the_trials():
    return multiprocessing.parent_process() is not None


class _SmallGpu(Gpu):
    def empty(self, size):
        return super().empty(min(size, 1 << 20))  # it has no cache to flush


def _torch_with_clock(elapsed):
    """`elapsed` returns the microseconds since it was last called."""
    import torch

    clock = SimpleNamespace(now=0)

    class Event:
        def __init__(self, enable_timing):
            self.time = None

        def record(self):
            self.time = clock.now = clock.now + elapsed()

        def elapsed_time(self, end):
            return (end.time - self.time) / 1e3

    torch.cuda = SimpleNamespace(Event=Event, synchronize=lambda: None, _sleep=lambda cycles: None)
    return torch


def find_standin_gpu():
    """It runs no kernel. Up to 2048 elements, 64 threads of 2 are best, and then 128 of 4."""
    if not _in_the_trials():
        return Gpu(None, "cpu", "a stand-in", "sm_90")
    driver = Driver(Path(os.environ["WARPBUILD_CUDA_DRIVER"]), {})
    driver.add_device("sm_90")
    driver.record_parameters(8, 8, 8)  # x, y and n

    def microseconds(launch):
        n = int.from_bytes(bytes.fromhex(launch.parameters[32:]), "little")
        with driver.path.with_name("sizes").open("a") as sizes:
            print(n, file=sizes)
        if str(n) == os.environ.get("INTERRUPT_AT"):
            del os.environ["INTERRUPT_AT"]
            os.kill(os.getppid(), signal.SIGTERM)
        threads, function = (64, "wb_scale_2_kernel") if n <= 2048 else (128, "wb_scale_4_kernel")
        return 10 + 3 * (launch.block[0] != threads) + 2 * (launch.function != function)

    on_the_host = Call.arguments
    Call.arguments = lambda call, items: on_the_host(
        call, [{name: DeviceArray(one.numpy(), CUDA) for name, one in items[0].items()}]
    )
    torch = _torch_with_clock(lambda: sum(map(microseconds, driver.take("launch"))))
    return _SmallGpu(torch, "cpu", "a stand-in", "sm_90")


def find_simulated_gpu():
    """It runs the kernels, and the greater their tunable `mode`, the faster."""
    if not _in_the_trials():
        return Gpu(None, "cpu", "a simulator", "sim32", "sim32")
    clock, run = SimpleNamespace(passed=0), Staged.run

    def timed_run(staged, variant=None):
        clock.passed += 20 - int(staged.plan(variant).partition("mode=")[2] or 0)
        run(staged, variant)

    def elapsed():
        passed, clock.passed = clock.passed, 0
        return passed

    Staged.run = timed_run
    return _SmallGpu(_torch_with_clock(elapsed), "cpu", "a simulator", "sim32", "sim32")

"""The simulator's scheduling, faults and resources, through a library built for both widths."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from projects import build, load, write_project
from tools import missing

from warpbuild.base.paths import INCLUDE_DIR, PACKAGE_DIR
from warpbuild.build.host import model_header
from warpbuild.vendors.zig import find_zig

THREADS = 128
POISON = -1
# Line 1 of a body is line BODY_LINE + 1 of its template.
BODY_LINE = 7
TEMPLATE = """\
{{#---
args:
  mode: i32
  y: inout i32[blocks, 128]
launch: {{block: 128, grid: blocks, shared: {shared}}}
---#}}
{{{{ kernel }}}} {{ const int t = threadIdx.x; int &out = y[blockIdx.x * 128 + t];{body}}}
"""

BODIES = {
    "early_exit": """
        if (t % 8 == 7) return;
        if (mode == 0) out = wb::popcount(wb::ballot(true));
        if (mode == 1) out = wb::shfl_down(t, 1);
        if (mode == 2) out = isnan(wb::warp_sum(1.0f));
        if (mode == 3) out = __syncthreads_count(true);
    """,
    "late_exit": """
        if (wb::lane_id() != wb::warp_size - 1) {
          out = wb::popcount(wb::ballot(true));
          __syncthreads();
        } else {
          for (int i = 0; i < 200; i++) __threadfence();
        }
    """,
    "uneven": """
        int sum = 0;
        for (int i = 0; i <= t / 4; i++) sum += wb::warp_sum(t, 4);
        if (t % 3 == 0) out = wb::popcount(__activemask());
        sum = wb::shfl_xor(sum, wb::warp_size / 2);
        if (mode == 1) out = sum;
    """,
    "stuck": """
        if (blockIdx.x == 0 || t >= 64) return;
        if (t < 16) wb::shfl(t, 0);
        else if (mode == 0) __syncthreads();
        else wb::ballot(true);
    """,
    "mismatched": """
        if (t < 3) __shfl_sync(wb::lane_mask(t == 0 ? 0b011 : 0b111), t, 0);
    """,
    "endless": """
        if (mode == 0) for (;;) {}
        if (mode == 1) for (;;) __syncthreads();
        if (mode == 2) while (t == 5 && !atomicAdd(&y[128], 0)) {}
        out = 1;
    """,
    "relay": """
        __shared__ int turn;
        if (t == 0) turn = 127;
        __syncthreads();
        if (mode == 0) while (atomicAdd(&turn, 0) != t) {}
        if (mode == 1) while (*(volatile int *)&turn != t) __threadfence_block();
        if (mode == 2) while (wb::any(*(volatile int *)&turn > t + warpSize - 1 - wb::lane_id())) {}
        out = 128 - atomicSub(&turn, 1);
    """,
    "traps": """
        if (mode == 0) assert(t != 70);
        if (mode == 1) __trap();
        if (mode == 2) out = wb::load<4>(y + t)[0];
        if (mode == 3) wb::warp_sum(t, 24);
        if (mode == 4) wb::shfl(t, 0, 2 * wb::warp_size);
        if (mode == 5) __syncwarp(wb::lanes_below(3));
        if (mode == 6 && t % 64 == 0) printf("thread %d\\n", t);
    """,
    "memory": """
        __shared__ int fixed[1024];
        extern __shared__ int dynamic[];
        const int before = fixed[t] & dynamic[t];
        __syncthreads();
        fixed[t] = t;
        dynamic[t] = 1000 * blockIdx.x;
        __syncthreads();
        out = before == -1 ? fixed[127 - t] + dynamic[127 - t] : -2;
    """,
    "deep": """
        volatile int local[120 * 1024];
        for (int i = 0; i < 120 * 1024; i += 1024) local[i] = t;
        __syncthreads();
        for (int i = 0; i < 120 * 1024; i += 1024) out += local[i];
    """,
}
SHARED = {"memory": "target.max_shared_bytes - mode"}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    templates = {
        name: TEMPLATE.format(body=body, shared=SHARED.get(name, 0))
        for name, body in BODIES.items()
    }
    project = write_project(tmp_path_factory.mktemp("simulated"), templates, name="simulated")
    return load(build(project))


@pytest.fixture(params=[32, 64])
def width(request):
    return request.param


@pytest.fixture
def run(library, width):
    def run(kernel, mode=0, blocks=1):
        y = np.zeros((blocks, THREADS), np.int32)
        with library.use(f"sim{width}"):
            getattr(library, kernel)(mode, y)
        return y.ravel()

    return run


def fault_of(run, *arguments):
    with pytest.raises(RuntimeError) as raised:
        run(*arguments)
    return str(raised.value)


def at(kernel, line):
    return f"{kernel}.cu.j2:{BODY_LINE + line}"


thread = np.arange(THREADS)
stays = thread % 8 != 7


def test_exited_lanes_vote_zero(run, width):
    np.testing.assert_array_equal(run("early_exit", 0), stays * (width * 7 // 8))


def test_exited_lanes_give_poison(run):
    expected = np.where(thread % 8 == 6, POISON, thread + 1)
    np.testing.assert_array_equal(run("early_exit", 1), stays * expected)
    np.testing.assert_array_equal(run("early_exit", 2), stays)


def test_exited_lanes_have_arrived_at_barriers(run):
    np.testing.assert_array_equal(run("early_exit", 3), stays * stays.sum())


def test_an_exit_releases_lanes_that_already_wait(run, width):
    np.testing.assert_array_equal(run("late_exit"), (thread % width != width - 1) * (width - 1))


def test_groups_diverge_and_meet_again(run, width):
    group = (thread ^ width // 2) // 4
    np.testing.assert_array_equal(run("uneven", 1), (group + 1) * (16 * group + 6))


def test_activemask_holds_the_lanes_in_a_branch(run, width):
    inside = thread % 3 == 0
    together = np.repeat(inside.reshape(-1, width).sum(axis=1), width)
    np.testing.assert_array_equal(run("uneven", 0), inside * together)


@pytest.mark.parametrize(("mode", "other"), [(0, "a block barrier"), (1, "a ballot")])
def test_a_deadlock_lists_where_threads_wait(run, width, mode, other):
    # With 32 lanes, the second warp is all in the ballot, and completes it.
    last = 31 if (width, mode) == (32, 1) else 63
    assert fault_of(run, "stuck", mode, 2).endswith(
        "deadlock in block (1, 0, 0)\n"
        f"  threads 0-15: waiting in a shuffle at {at('stuck', 2)}\n"
        f"  threads 16-{last}: waiting in {other} at {at('stuck', 3 + mode)}\n"
        f"  threads {last + 1}-127: exited"
    )


def test_shuffles_with_different_masks_do_not_meet(run):
    expected = f"threads 0-2: waiting in a shuffle at {at('mismatched', 1)}"
    assert expected in fault_of(run, "mismatched")


@pytest.mark.parametrize("mode", [0, 1, 2], ids=["bare", "with barriers", "on a later block"])
def test_the_time_limit_ends_a_loop(run, monkeypatch, mode):
    monkeypatch.setenv("WARPBUILD_SIM_TIMEOUT", "0.05")
    message = fault_of(run, "endless", mode, 2)
    assert "time limit of 0.05 s (WARPBUILD_SIM_TIMEOUT) reached in block (0, 0, 0)" in message
    if mode == 2:
        assert message.endswith("\n  threads 0-4, 6-127: exited\n  threads 5: running")
    monkeypatch.delenv("WARPBUILD_SIM_TIMEOUT")
    assert run("endless", 3).all()


def test_the_time_limit_leaves_signals_as_they_were(run, monkeypatch):
    monkeypatch.setenv("WARPBUILD_SIM_TIMEOUT", "0.02")
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG])
    try:
        assert "time limit" in fault_of(run, "endless")
    finally:
        during = signal.pthread_sigmask(signal.SIG_SETMASK, before)
    assert during == {*before, signal.SIGURG}


def test_the_applications_signal_handler_still_runs(library):
    script = """
import signal, numpy, simulated
signal.signal(signal.SIGURG, lambda *_: print("mine"))
try:
    simulated.endless(0, numpy.zeros((1, 128), "int32"))
except RuntimeError:
    print("limit")
signal.raise_signal(signal.SIGURG)
"""
    variables = {"WARPBUILD_TARGET": "sim32", "WARPBUILD_SIM_TIMEOUT": "0.02"}
    variables["PYTHONPATH"] = str(Path(library.__file__).parents[1])
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, env=os.environ | variables, text=True, timeout=60)
    assert output.split() == ["limit", "mine"]


@pytest.mark.parametrize("text", ["soon", "-1", "nan", "5s"])
def test_a_bad_time_limit_is_refused(run, monkeypatch, text):
    monkeypatch.setenv("WARPBUILD_SIM_TIMEOUT", text)
    assert fault_of(run, "endless", 3).endswith(
        f"WARPBUILD_SIM_TIMEOUT must be a number of seconds, or 0 for no limit, not '{text}'"
    )


@pytest.mark.parametrize("text", ["0", "inf", ""])
def test_the_time_limit_can_be_lifted(run, monkeypatch, text):
    monkeypatch.setenv("WARPBUILD_SIM_TIMEOUT", text)
    assert run("endless", 3, 2000).all()


@pytest.mark.parametrize("mode", [0, 1], ids=["atomic", "fence"])
def test_a_spinning_lane_lets_later_ones_run(run, mode):
    np.testing.assert_array_equal(run("relay", mode), THREADS - thread)


def test_a_spinning_warp_lets_later_ones_run(run, width):
    order = run("relay", 2) - 1
    np.testing.assert_array_equal(order // width, (THREADS - 1 - thread) // width)


WIDTH_FAULT = "the width of a warp operation must be a power of two up to warp_size"


@pytest.mark.parametrize(
    ("mode", "why", "culprit"),
    [
        (0, "assert(t != 70) failed", 70),
        (1, "__trap() was called", 0),
        (2, "misaligned vector access", 1),
        (3, WIDTH_FAULT, 0),
        (4, WIDTH_FAULT, 0),
        (5, "the mask of a warp operation leaves out the calling lane", 3),
    ],
)
def test_a_trap_names_its_line_and_thread(run, mode, why, culprit):
    expected = f"{at('traps', mode + 1)}: {why}, in thread ({culprit}, 0, 0) of block (0, 0, 0)"
    assert fault_of(run, "traps", mode).endswith(expected)


def test_printf(run, capfd):
    run("traps", 6)
    assert capfd.readouterr().out == "thread 0\nthread 64\n"


def expected_memory(blocks):
    return (np.arange(blocks)[:, None] * 1000 + 127 - thread).ravel()


def test_shared_memory_starts_as_poison_in_every_block(run):
    np.testing.assert_array_equal(run("memory", 4096, 3), expected_memory(3))


def test_static_and_dynamic_shared_memory_count_together(run):
    sizes = r"at least 4096 bytes of static and (\d+) of dynamic shared memory, .* has (\d+) in all"
    dynamic, limit = map(int, re.search(sizes, fault_of(run, "memory", 4095)).groups())
    assert dynamic == limit - 4095


def test_each_lane_has_a_large_stack_of_its_own(run):
    np.testing.assert_array_equal(run("deep"), 120 * thread)


def test_threads_do_not_disturb_each_other(run, monkeypatch):
    monkeypatch.setenv("WARPBUILD_SIM_TIMEOUT", "0.3")
    with ThreadPoolExecutor(4) as pool:
        endless = pool.submit(fault_of, run, "endless")
        for result in pool.map(lambda _: run("memory", 4096, 50), range(48)):
            np.testing.assert_array_equal(result, expected_memory(50))
        assert "time limit" in endless.result()


def test_calls_and_threads_leak_nothing(run):
    def mapped_megabytes_after(rounds):
        for _ in range(rounds):
            worker = threading.Thread(target=run, args=("memory", 4096))
            worker.start()
            worker.join()
            while Path(f"/proc/self/task/{worker.native_id}").exists():
                time.sleep(0.001)  # it gives up its stacks and its heap only after the join
            fault_of(run, "stuck", 0, 2)
        return (
            int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGESIZE") >> 20
        )

    settled = mapped_megabytes_after(5)
    # One thread's stacks take 80.
    assert mapped_megabytes_after(50) - settled < 400


# Floats and integers stay in callee-saved registers across each switch.
PROGRAM = r"""
#include <stdio.h>
#include <wb/sim_abi.h>
#include "sim/sim.h"

static void rotate(void **params) {
  const wb_sim_thread *self = wb_sim_self();
  double scaled = self->index[0];
  unsigned value = self->lane;
  for (int i = 0; i < 5; i++) {
    value = wb_sim_shuffle(~0ull, value, (self->lane + 1) % 64, (wb_sim_site){"", 0});
    scaled = scaled * 2 + value;
    wb_sim_sync_block((wb_sim_site){"", 0});
  }
  *(double *)params += scaled * self->index[0];
}

static void spin(void **params) {
  while (*(volatile double *)params) continue;
}

int main(void) {
  double sum = 0;
  char message[40] = "";
  wb_sim_launch launch = {.entry = rotate, .params = (void **)&sum, .grid = {3, 1, 1},
                          .block = {128, 1, 1}, .warp_size = 64};
  if (!wb_sim_run(&launch, message, sizeof message)) return 1;
  launch.entry = spin;
  if (wb_sim_run(&launch, message, sizeof message)) return 1;
  printf("%.0f %s", sum, message);
}
"""
ARM_ROOT = Path("/usr/aarch64-linux-gnu")


@pytest.mark.parametrize("toolchain", ["gcc", "aarch64"])
def test_the_runtime_is_portable(tmp_path, toolchain):
    runtime, program = PACKAGE_DIR / "runtime", tmp_path / "program"
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = ["-std=gnu11", "-O2", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE_DIR}", f"-I{runtime}"]
    (tmp_path / "model.h").write_text(model_header())
    flags += ["-I.", "main.c", *sorted(runtime.glob("sim/*.c")), "-lm", "-lpthread", "-o", program]
    if toolchain == "gcc":
        if not shutil.which("gcc"):
            missing("gcc")
        subprocess.run(["gcc", *flags], cwd=tmp_path, check=True)
        command = [program]
    else:
        if not (shutil.which("qemu-aarch64") and ARM_ROOT.is_dir()):
            missing("qemu-user with libc6-arm64-cross")
        zig = find_zig()
        zig.run("building", ["cc", *zig.host_flags("aarch64"), *flags], tmp_path, tmp_path)
        command = ["qemu-aarch64", "-L", ARM_ROOT, program]
    variables = os.environ | {"WARPBUILD_SIM_TIMEOUT": "0.5"}
    output = subprocess.check_output(command, env=variables, text=True, timeout=60)
    scaled = 32 * thread + sum((thread + step) % 64 << 5 - step for step in range(1, 6))
    # The message is cut to its buffer.
    assert output == f"{3 * (scaled * thread).sum()} time limit of 0.5 s (WARPBUILD_SIM_TIME"

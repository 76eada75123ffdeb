"""What a checked simulator reports and where, and what a plain one survives."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from projects import REPOSITORY, build, load, write_project

from warpbuild.model.spec import load_project
from warpbuild.testing.checked_build import build_for_testing

HEADER = """\
#pragma once
__device__ __noinline__ void wait_for_block() { __syncthreads(); }
__device__ inline int element(const int *from, int i) { return from[i]; }
__device__ int descend(volatile int *above) {
  volatile int own[1000];
  own[0] = *above;
  return own[0] < 0 ? 0 : descend(own) + own[0];
}
struct Many { int values[32]; };
__device__ inline int first_of(Many many) { return many.values[0]; }
__device__ inline int last_of(Many many) { return many.values[31]; }
"""
# Each statement runs when `mode` is its index. `k` is a number that the compiler cannot see.
STATEMENTS = {
    "read": "y[t] = x[t + k];",
    "write": "y[t + k] = 1;",
    "atomic": "atomicAdd(y + t + k, 1);",
    "copy": "memcpy(y, x, 256 + k);",
    "scratch": "first[t + k] = 1;",
    "view": "y[t] = view[view_stride[0] * (t + k)];",
    "absent": "y[t] = maybe[t];",
    "input": "const_cast<int *>(x)[t] = 1;",
    "wild": "y[int64_t(k) << 36] = 1;",
    "static": "__shared__ int own[64]; own[t + k] = t; __syncthreads(); y[t] = own[63 - t];",
    "dynamic": "extern __shared__ int all[]; all[t + k] = t;",
    "local": "int local[4]; for (int i = 0; i < 4; i++) local[i] = x[i]; y[t] = local[k];",
    "vector": "*(int4 *)y = *(const int4 *)(x + k);",
    "header": "y[t] = element(x, t + k);",
    "divide": "y[t] = t / k;",
    "recurse": "y[t] = descend(&k);",
    "barriers": "if (t < k) __syncthreads(); else __syncthreads();",
    "helper": "if (t < k) wait_for_block(); else wait_for_block();",
    "shuffles": "y[t] = t < k ? wb::shfl(t, 0) : wb::shfl(t, 0);",
    "deadlock": "if (t < k) wb::ballot(true); else __syncthreads();",
    "spin": "if (t == 63) y[0] = 1; while (!*(volatile int *)y) {}",
    "unswitched": "for (int i = 0; i < k; i++) { if (t % 2) y[t]++; __syncthreads(); }",
    "unwritten": "__shared__ int never[64]; y[t] = never[t];",
    "compare": "y[t] = __builtin_memcmp(x, y, 256 + k);",
    "by_value": "y[t] = (k < -5 ? first_of : last_of)(*(const Many *)(x + 32 + k));",
    "assembly": 'asm volatile("" : : "r"(x + k) : "memory");',
}
HEAD = """\
{#---
includes: [helpers.cuh]
args:
  mode: i32
  k: i32
  x: in i32[64]
  view: in strided i32[64]
  maybe: in i32[64] = none
  y: out zeroed i32[64]
  first: scratch i32[64]
  second: scratch i32[64]
launch: {block: 64, grid: 1, shared: 256}
---#}
{{ kernel }} { const int t = threadIdx.x;
"""
BODY = "".join(f"if (mode == {i}) {{ {text} }}\n" for i, text in enumerate(STATEMENTS.values()))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("hostile"), {"templates/helpers.cuh": HEADER}
    return write_project(folder, {"misbehave": f"{HEAD}{BODY}}}\n"}, name="hostile", files=files)


@pytest.fixture(scope="module")
def checked(project):
    build_for_testing(load_project(project), project / "checked", None, None)
    return load(project / "checked")


@pytest.fixture(scope="module")
def plain(project):
    return load(build(project, "--targets", "sim64"))


def run(library, name, k, target="sim64", step=3):
    def apart(count):
        return np.arange(count + 4096, dtype=np.int32)[2048:-2048]

    with library.use(target):
        mode = list(STATEMENTS).index(name)
        return library.misbehave(mode, k, apart(64), apart(192)[::step], y=apart(64))


def fault(library, *arguments, **options):
    with pytest.raises(library.DeviceError) as raised:
        run(library, *arguments, **options)
    return str(raised.value).partition(", ")[2]


def line(name):
    number = HEAD.count("\n") + 1 + list(STATEMENTS).index(name)
    return f"templates/misbehave.cu.j2:{number}"


@pytest.mark.parametrize("target", ["sim32", "sim64"])
@pytest.mark.parametrize(
    ("name", "k", "cause", "thread"),
    [
        ("read", 1, "a 4-byte read past the end of 'x' (at byte 256 of 256)", 63),
        ("read", -1, "a 4-byte read before the start of 'x' (at byte -4 of 256)", 0),
        ("write", 2, "a 4-byte write past the end of 'y' (at byte 256 of 256)", 62),
        ("atomic", 1, "a 4-byte write past the end of 'y' (at byte 256 of 256)", 63),
        ("copy", 1, "a 257-byte read past the end of 'x' (at byte 0 of 256)", 0),
        ("scratch", 1, "a 4-byte write past the end of 'first' (at byte 256 of 256)", 63),
        ("view", 1, "a 4-byte read past the end of 'view' (at byte 768 of 760)", 63),
        ("absent", 0, "a 4-byte read through a null pointer", 0),
        ("input", 0, "a 4-byte write to the input 'x' (at byte 0 of 256)", 0),
        ("wild", 1 << 20, "a 4-byte write far outside every tensor", 0),
        (
            "static",
            1,
            "a 4-byte write past the end of a __shared__ variable (at byte 256 of 256)",
            63,
        ),
        (
            "dynamic",
            1,
            "a 4-byte write past the end of dynamic shared memory (at byte 256 of 256)",
            63,
        ),
        ("local", 4, "an index is outside its array", 0),
        (
            "vector",
            1,
            "a 16-byte read is misaligned: it needs a multiple of 16 in 'x' (at byte 4 of 256)",
            0,
        ),
        ("compare", 1, "a 257-byte read past the end of 'x' (at byte 0 of 256)", 0),
        ("by_value", 1, "a 128-byte read past the end of 'x' (at byte 132 of 256)", 0),
        (
            "assembly",
            0,
            "an access to memory that the simulator cannot check. Use plain loads and stores",
            0,
        ),
        ("divide", 0, "an integer division by zero", 0),
    ],
)
def test_a_fault_names_its_line_and_thread(checked, target, name, k, cause, thread):
    expected = f"{line(name)}: {cause}, in thread ({thread}, 0, 0) of block (0, 0, 0)"
    assert fault(checked, name, k, target) == expected


@pytest.mark.parametrize(
    "name",
    [
        *("read", "write", "atomic", "copy", "scratch", "view", "static", "dynamic", "local"),
        *("vector", "header", "barriers", "helper", "shuffles", "deadlock", "compare", "by_value"),
    ],
)
def test_the_same_code_passes_within_its_bounds(checked, name):
    run(checked, name, 0)


def test_a_reversed_view_has_its_bounds(checked):
    np.testing.assert_array_equal(run(checked, "view", 0, step=-3), 2239 - 3 * np.arange(64))
    assert "before the start of 'view'" in fault(checked, "view", 1, step=-3)


def test_a_fault_in_a_header_names_the_call(checked):
    assert fault(checked, "header", 1).startswith(
        f"templates/helpers.cuh:3 (from {line('header')}): "
    )


@pytest.mark.parametrize(
    ("name", "operation"),
    [("barriers", "a block barrier"), ("helper", "a block barrier"), ("shuffles", "a shuffle")],
)
def test_lanes_must_meet_in_one_place(checked, name, operation):
    first, early, late = fault(checked, name, 5).split("\n")
    assert first.endswith(
        f"threads 0 and 5 reach {operation} from different places, in block (0, 0, 0)"
    )
    assert early.startswith(f"  threads 0-4: waiting in {operation} at ")
    assert late.startswith(f"  threads 5-63: waiting in {operation} at ")
    assert all(line(name) in text for text in (first, early, late))


def test_a_barrier_that_the_optimiser_may_copy_is_one_place(checked):
    np.testing.assert_array_equal(run(checked, "unswitched", 9), np.arange(64) % 2 * 9)


def test_a_deadlock_names_its_lines(checked):
    assert f"threads 0-4: waiting in a ballot at {line('deadlock')}" in fault(
        checked, "deadlock", 5
    )


def test_a_volatile_spin_lets_the_writer_run(checked):
    assert run(checked, "spin", 0, "sim32")[0] == 1


def test_shared_memory_that_nothing_writes_is_poison(checked):
    assert (run(checked, "unwritten", 0) == -1).all()


def test_a_stack_overflow_is_a_fault(checked):
    message = fault(checked, "recurse", 0)
    assert "templates/helpers.cuh:" in message
    assert "a thread's stack overflowed" in message


def test_a_checked_library_holds_no_path_of_this_machine(checked, project):
    content = Path(checked._native.__file__).read_bytes()
    assert b"templates/misbehave.cu.j2:" in content
    for folder in (project, REPOSITORY, "/tmp/warpbuild-"):
        assert os.fsencode(folder) not in content


@pytest.mark.parametrize(
    ("name", "k", "cause"),
    [
        ("absent", 0, "an invalid or misaligned memory access"),
        ("wild", 1 << 20, "an invalid or misaligned memory access"),
        ("recurse", 0, "a thread's stack overflowed"),
        *[("divide", 0, "an integer division by zero")] * (os.uname().machine == "x86_64"),
    ],
)
def test_a_plain_simulator_survives_a_crash(plain, name, k, cause):
    for _ in range(2):
        assert fault(plain, name, k).startswith(cause)
    np.testing.assert_array_equal(run(plain, "read", 0), 2048 + np.arange(64))


@pytest.mark.parametrize("options", [[], ["-X", "faulthandler"]], ids=["default", "own handler"])
def test_the_applications_own_crash_is_left_alone(plain, options):
    script = """
import ctypes, resource, numpy, hostile
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
x = numpy.zeros(64, "int32")
hostile.misbehave(0, 0, x, x)
ctypes.string_at(8)
"""
    variables = {"WARPBUILD_TARGET": "sim64", "PYTHONPATH": str(Path(plain.__file__).parents[1])}
    command = [sys.executable, *options, "-c", script]
    process = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert process.returncode == -signal.SIGSEGV
    assert ("Fatal Python error" in process.stderr) == bool(options)

"""Lists of tensors, from Python, torch.ops and C."""

import functools
import random
import struct
import subprocess
import sys

import numpy as np
import pytest
import torch
from list_project import AXPY, FILES, check_axpy
from projects import build, load, warpbuild, write_project
from standins import CUDA, ROCM, Machine, ones

C_PROGRAM = r"""
#include <lists.h>
#include <stdio.h>
int main(void) {
  int a[] = {1, 2, 3}, b[] = {10}, c[3] = {0}, d[1] = {5}, blocks = 0;
  lists_axpy_args args = {.T = LISTS_I32, .x = (const void *[]){a, b}, .y = (void *[]){c, d},
                          .n = (int64_t[]){3, 1}, .blocks = &blocks, .alpha = 2, .items = 2};
  if (lists_axpy(&args, lists_sim("sim64"))) return 1;
  printf("%d %d %d\n", c[2], d[0], blocks);
  args.n = NULL;
  if (lists_axpy(&args, lists_sim("sim64"))) puts(lists_last_error());
  args.items = -1;
  if (lists_axpy(&args, lists_sim("sim64"))) puts(lists_last_error());
  args.items = 0;
  return lists_axpy(&args, lists_sim("sim64"));
}
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder, targets = tmp_path_factory.mktemp("p"), "sm_90, gfx942, sim32, sim64"
    return build(write_project(folder, {"axpy": AXPY}, targets, "lists", files=FILES))


@pytest.fixture
def lib(out):
    with (package := load(out)).use("sim64"):
        yield package


def ints(*shape):
    return np.ones(shape, np.int32)


def test_each_item_runs_as_a_call_of_its_own(lib):
    check_axpy(lib.axpy)
    x, y = (ints(2, 3), np.ones(5, np.int64)), [ints(2, 3), np.ones(5, np.int64)]
    assert lib.axpy(x, iter(y), ints()) is None
    assert [array.sum() for array in y] == [18, 15]
    assert lib.axpy([], [], ints()) is None
    assert lib.plan("axpy", x, y, ints()).variant == "T=i32 per_thread=1"


@pytest.mark.parametrize(
    ("x", "error", "part"),
    [
        (ints(2, 3), TypeError, "'x' is a <class 'numpy.ndarray'>; expected a list"),
        ({torch.ones(3), torch.ones(3)}, TypeError, "'set'>; expected a list"),
        (7, TypeError, "expected a list"),
        ([ints(3)], ValueError, "'y' has 2 items, and 'x' has 1"),
        ([ints(3), ints(4)], ValueError, r"'y' has the shape .* \(at index 1 of the lists\)"),
        ([ints(3), None], TypeError, r"'x'.* \(at index 1 of the lists\)"),
        ([ints(3), ints(6)[::2]], ValueError, "contiguous"),
    ],
)
def test_a_refused_call_changes_no_item(lib, x, error, part):
    y = [ints(3), ints(3)]
    references = list(map(sys.getrefcount, y))
    with pytest.raises(error, match=part):
        lib.axpy(x, y, ints())
    assert np.sum(y) == 6
    assert list(map(sys.getrefcount, y)) == references


def test_no_item_may_write_what_another_uses(lib):
    rng, memory, verdicts = random.Random(0), ints(40), set()
    for _ in range(1000):
        sizes = [rng.randrange(4) for _ in range(3)]
        x, y = ([range(at := rng.randrange(30), at + n) for n in sizes] for _ in range(2))
        x = [b if rng.random() < 0.4 else a for a, b in zip(x, y, strict=True)]
        blocks = rng.randrange(20, 40)
        used = [(f"{i}", set(r)) for i, r in enumerate(x) if r != y[i]]
        written = [*((f"{i}", set(r)) for i, r in enumerate(y)), ("blocks", {blocks})]
        clash = any(a is not b and a[1] & b[1] for a in written for b in written + used)
        views = ([memory[r.start : r.stop] for r in ranges] for ranges in (x, y))
        call = functools.partial(lib.axpy, *views, memory[blocks:][:1].reshape(()), 0)
        if clash:
            with pytest.raises(ValueError, match="memory with"):
                call()
        else:
            call()
        verdicts.add(clash)
    assert verdicts == {False, True}


def test_items_share_launches(out, tmp_path, monkeypatch):
    machine = Machine(out, tmp_path, monkeypatch, ("sm_90", "gfx942"))
    for driver, kind in ((machine.cuda, CUDA), (machine.hip, ROCM)):
        driver.record_parameters(8, 4, 8 * 11)
        sizes = [300, 4, 0, 7] + [8] * 100
        x, y = ([ones((n,), kind, dtype=np.int32) for n in sizes] for _ in range(2))
        machine.lib.axpy(x, y, ones((), kind, dtype=np.int32))
        launches = driver.take("launch")
        assert [launch.grid[0] for launch in launches] == [77, 1, 26]
        _, alpha, *table = struct.unpack("<Qi11q", bytes.fromhex(launches[0].parameters))
        x0, y0, x1, y1 = (tensors[i].array.ctypes.data for i in (0, 1) for tensors in (x, y))
        assert (alpha, table) == (2, [76, 2, x0, y0, 300, 75, 3, x1, y1, 4, 1])


def test_lists_on_two_devices_are_refused(out, tmp_path, monkeypatch):
    machine = Machine(out, tmp_path, monkeypatch, ("sm_90", "sm_90"))
    x, y = ([ones((4,), CUDA, i, dtype=np.int32) for i in (0, 1)] for _ in range(2))
    with pytest.raises(ValueError, match="at index 1 of the lists"):
        machine.lib.axpy(x, y, ones((), CUDA, dtype=np.int32))
    assert machine.cuda.take("launch") == []


def test_the_operator_declares_what_it_writes(lib):
    assert lib.torch_ops

    def step(x, y, blocks):
        torch.ops.lists.axpy(x, y, blocks, 5)
        return y[1] + 1

    x, y = ([torch.ones(n, dtype=torch.int32) for n in (2, 70)] for _ in range(2))
    blocks = torch.zeros((), dtype=torch.int32)
    assert torch.compile(step, backend="aot_eager", fullgraph=True)(x, y, blocks)[69] == 7
    assert (y[0].tolist(), blocks) == ([6, 6], 3)
    versions = [tensor._version for tensor in (*x, *y)]
    lib.axpy(x, y, blocks)
    assert [t._version - old for t, old in zip((*x, *y), versions, strict=True)] == [0, 0, 1, 1]


def test_from_c(out, tmp_path):
    (tmp_path / "main.c").write_text(C_PROGRAM)
    command = [sys.executable, "-m", "ziglang", "cc", "-Wall", "-Werror", "main.c", "-o", "main"]
    command += [f"-I{out}/include", out / "lib/liblists.so", f"-Wl,-rpath,{out}/lib"]
    subprocess.run(command, cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "main"], text=True)
    assert printed == "6 25 2\naxpy: 'n' is null, but not empty\naxpy: 'items' is -1\n"


@pytest.mark.parametrize(
    ("old", "new", "status", "part"),
    [
        ("", "", 0, "4 of 4 variants ran"),
        ("i < threads", "i <= threads", 1, "past the end of"),
        ("blocks: inout", "blocks: out", 1, "allocates nothing"),
        ("x: in list", "x: in list strided", 1, "are contiguous"),
        ("alpha: i32", "items: i32", 1, "length of the lists"),
        ("launch:", "steps:\n  one:", 1, "cannot have `steps`"),
    ],
)
def test_warpbuild_test(tmp_path, old, new, status, part):
    result = warpbuild(
        "test", write_project(tmp_path, {"axpy": AXPY.replace(old, new)}, files=FILES)
    )
    assert result.status == status, result.err
    assert part in result.out + result.err

"""The generated Python package: its calling convention, its refusals, and PyTorch."""

import gc
import glob
import importlib
import inspect
import pickle
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import torch
from projects import build, load, write_files, write_project
from tools import run
from torch.utils._python_dispatch import TorchDispatchMode

AXPY = """
{#---
doc: Adds a multiple of one array to another.
args:
  x: in T[*rows, n]
  y: in T[*rows, n]
  a: f32 = 2.0
  calls: inout i32[] = none
  repeat: u8 = 1
  negate: bool = false
  z: out T[*rows, n]
variants: {T: [f32, bf16]}
run_if: n <= 1000
launch: {block: warp_size, grid: ceil_div(rows * n, warp_size)}
---#}
{{ kernel }} {
  const int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * n) z[i] = T((negate ? -a : a) * repeat * float(x[i]) + float(y[i]));
  if (calls && i == 0) ++*calls;
}
"""
WIDTH = """
{#---
args:
  x: in f32[n]
  width: out i32[]
  copy: out f32[n]
variants: {pace: [1, 2]}
launch: {block: 1, grid: 1}
---#}
{{ kernel }} {
  *width = wb::warp_size * {{ pace }};
  for (int64_t i = 0; i < n; i++) copy[i] = x[i];
}
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    return build(write_project(folder, {"axpy": AXPY, "width": WIDTH}, name="calls"))


@pytest.fixture(scope="module")
def package(out):
    return load(out)


@pytest.fixture
def lib(package):
    with package.use("sim64"):
        yield package


X = np.ones((2, 3), np.float32)


def test_arguments_go_by_position_or_by_name(lib):
    assert lib.axpy(X, X)[0, 0] == 3
    assert lib.axpy(X, X, 4, None, np.int64(2), np.True_)[0, 0] == -7
    assert lib.axpy(repeat=3, y=X, x=X, a=np.float32(1), z=None)[0, 0] == 4
    z = np.empty_like(X)
    assert lib.axpy(X, X, z=z) is z
    signature = "(x, y, a=2.0, calls=None, repeat=1, negate=False, *, z=None)"
    assert str(inspect.signature(lib.axpy)) == signature
    assert pickle.loads(pickle.dumps(lib.axpy)) is lib.axpy


def read_only():
    array = X.copy()
    array.flags.writeable = False
    return array


REFUSALS = [
    ({"x": X.astype("f8")}, TypeError, "'x' has the dtype f64; expected f32 or bf16"),
    ({"y": X.astype("f2")}, TypeError, "'y' has the dtype f16; expected f32, like 'x'"),
    ({"y": X.astype("c8")}, TypeError, "'y' has the dtype complex64; expected f32"),
    ({"y": X.astype(">f4")}, TypeError, "'y' has the dtype >f4"),
    ({"calls": np.zeros((), "i8")}, TypeError, "'calls' has the dtype i64; expected i32"),
    ({"x": [1.0]}, TypeError, "cannot use 'x': it is a list"),
    ({"x": None}, TypeError, "'x' is None"),
    (
        {"w": X},
        TypeError,
        "there is no argument 'w'. It takes (x, y, a, calls, repeat, negate, *, z)",
    ),
    ({"y": X[:, :2].copy()}, ValueError, "`in T[*rows, n]`, where n is 3, from 'x'"),
    ({"z": X[None].copy()}, ValueError, "'z' has the shape (1, 2, 3)"),
    ({"x": np.ones((), "f4")}, ValueError, "'x' has the shape (); expected `in T[*rows, n]`"),
    ({"y": X.T.copy().T}, ValueError, "'y' has the shape (2, 3) and the strides (1, 2); expected"),
    ({"y": np.ones(25, "u1")[1:].view("f4").reshape(2, 3)}, ValueError, "a multiple of 4"),
    ({"z": read_only()}, ValueError, "'z' is read-only"),
    ({"a": "1"}, TypeError, "'a' is a <class 'str'>; expected a scalar of f32"),
    ({"a": torch.ones(())}, TypeError, "'a' is a <class 'torch.Tensor'>"),
    ({"a": 1e39}, ValueError, "'a' is 1e+39, which f32 cannot hold"),
    ({"repeat": 1.0}, TypeError, "'repeat' is a <class 'float'>"),
    ({"repeat": 256}, ValueError, "'repeat' is 256, which u8 cannot hold"),
    ({"repeat": -1}, ValueError, "'repeat' is -1"),
    ({"negate": "no"}, TypeError, "'negate' is a <class 'str'>"),
    ({"y": torch.ones(2, 3, device="meta")}, ValueError, "'y'"),
    ({"y": torch.ones(2, 3).to_sparse()}, ValueError, "'y' is a torch.sparse_coo tensor"),
    ({"y": torch.ones(2, 3)._neg_view()}, ValueError, "'y' is a negated view"),
    ({"y": torch.ones(2, 3, dtype=torch.cfloat).conj()}, (TypeError, ValueError), "'y'"),
    ({"y": torch.ones(2, 3, requires_grad=True)}, ValueError, "'y' has requires_grad"),
]


@pytest.mark.parametrize(("change", "kind", "message"), REFUSALS)
def test_a_wrong_argument_is_named_and_never_launched(lib, change, kind, message):
    calls = np.zeros((), np.int32)
    with pytest.raises(kind) as raised:
        lib.axpy(**{"x": X, "y": X, "calls": calls} | change)
    assert str(raised.value).startswith("axpy: ")
    assert message in str(raised.value)
    assert calls == 0


def test_a_call_of_the_wrong_form(lib):
    for args, kwargs, message in (
        ((X,), {}, "'y' is missing"),
        ((X, X), {"x": X}, "'x' was passed twice"),
        ((X, X, 1, None, 1, False, X), {}, "outputs go by name"),
    ):
        with pytest.raises(TypeError, match=message):
            lib.axpy(*args, **kwargs)


def test_no_variant_has_its_own_class_and_says_why(lib):
    wide = np.ones(1001, "f4")
    with pytest.raises(lib.NoVariantError, match=r"n = 1001\nThis does not hold: n <= 1000"):
        lib.axpy(wide, wide)


def test_empty_tensors_and_dimensions_of_one_have_any_strides(lib):
    column = np.ones((3, 8), "f4")[:1, 2:5]
    assert lib.axpy(column, column).shape == (1, 3)
    empty = np.ones((4, 6), "f4")[:0, ::2]
    assert lib.axpy(empty, empty).shape == (0, 3)


def test_use_nests_and_is_per_thread(package, monkeypatch):
    def width():
        try:
            return int(package.width(X[0])[0])
        except ValueError as error:
            return str(error)

    assert 'select a simulator: `with calls.use("sim64"):`, or WARPBUILD_TARGET=' in width()
    with package.use("sim32"):
        with package.use(variant="pace=2"), package.use("sim64"):
            assert width() == 128
        assert width() == 32
        elsewhere = []
        thread = threading.Thread(target=lambda: elsewhere.append(width()))
        thread.start()
        thread.join()
        assert "host memory" in elsewhere[0]
        with package.use(variant="pace=3"):
            assert "Only variants with 'pace=3'" in width()
    monkeypatch.setenv("WARPBUILD_TARGET", "sim64")
    assert width() == 64
    with pytest.raises(ValueError, match="It has: sim32, sim64"):
        package.use("sim16")


def test_calls_keep_no_reference_and_no_memory(lib):
    x = torch.ones(2, 3)

    def calls():
        for _ in range(300):
            lib.axpy(x, x, z=x), lib.width(X[0]), lib.plan("axpy", X, X)
            for bad in ({"y": X.T}, {"y": X.astype("c8")}, {"y": X, "a": x}, {"y": "text"}):
                try:  # noqa: SIM105 (pytest.raises keeps the frames)
                    lib.axpy(X, **bad)
                except (TypeError, ValueError):
                    pass

    calls()
    gc.collect()  # what earlier tests left may refer to X
    counts = sys.getrefcount(x), sys.getrefcount(X)
    tracemalloc.start(16)
    calls()
    gc.collect()  # also empties the free lists
    sys._clear_type_cache()  # it keeps up to 4,096 attribute names, chosen by their addresses
    snapshot = tracemalloc.take_snapshot()
    tracemalloc.stop()
    this_thread = tracemalloc.Filter(True, glob.escape(__file__), all_frames=True)
    kept = sum(trace.size for trace in snapshot.filter_traces([this_thread]).traces)
    assert (sys.getrefcount(x), sys.getrefcount(X)) == counts
    assert kept < 300 * 16


class WithoutTable(torch.Tensor):
    """As torch's tensors were before 2.10."""

    __dlpack_c_exchange_api__ = None


@pytest.mark.parametrize("kind", [torch.Tensor, WithoutTable])
def test_torch_tensors_with_and_without_the_exchange_table(lib, kind):
    x = torch.arange(8, dtype=torch.bfloat16)[2:].view(2, 3).as_subclass(kind)
    z = lib.axpy(x, x)
    assert (z.dtype, z.tolist()) == (torch.bfloat16, (3 * x).tolist())
    width, copy = lib.width(x[0].float())
    assert (width.item(), width.dtype, copy.tolist()) == (64, torch.int32, [2, 3, 4])
    with pytest.raises(ValueError, match="negated view"):
        lib.axpy(x, x._neg_view())


def test_torchs_layout_is_found_or_else_not_used(package, monkeypatch):
    find_layout = importlib.import_module("._torch_layout", package.__name__).find_layout
    layout, seen = find_layout(torch), []

    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(find_layout(torch))
            return function(*args, **(kwargs or {}))

    with torch.inference_mode(), Watcher():
        torch.ones(1)
    assert layout
    assert seen == [layout]
    assert {find_layout(torch) for _ in range(300)} == {layout}
    monkeypatch.setattr(torch._C, "_increment_version", lambda tensors: None)
    assert find_layout(torch) is None


@pytest.mark.parametrize("kind", [torch.Tensor, WithoutTable])
def test_a_write_bumps_the_version_so_that_a_stale_backward_fails(lib, kind):
    weight, x, calls = (
        torch.ones(3, requires_grad=True),
        torch.ones(3),
        torch.zeros((), dtype=torch.int32),
    )
    other = torch.ones(3)
    loss = (weight * x).sum()
    lib.axpy(other, other, calls=calls, z=x.detach().as_subclass(kind))
    assert (x._version, calls._version, other._version) == (1, 1, 0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_requires_grad_is_fine_where_autograd_is_off(lib):
    weight = torch.nn.Parameter(torch.ones(3))
    with torch.no_grad():
        assert lib.axpy(weight, weight, z=weight) is weight
    with torch.inference_mode():
        fresh = torch.ones(3)
        assert lib.axpy(weight, fresh, z=fresh).tolist() == [7, 7, 7]


def test_operators_compile_into_one_graph_for_any_size(lib):
    lib.torch_ops  # noqa: B018
    graphs = []

    def model(x, calls, buffer):
        z = torch.ops.calls.axpy(x.sin(), x, 3.0, calls)
        torch.ops.calls.axpy.out(z, z, z=buffer)
        return z + buffer

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=backend)
    calls = torch.zeros((), dtype=torch.int32)
    for shape in ((4, 5), (6, 9)):
        x = torch.rand(shape, generator=torch.Generator().manual_seed(0))
        result = compiled(x, calls, torch.empty(shape))
        torch.testing.assert_close(result, 4 * (3 * x.sin() + x))
    assert (calls.item(), len(graphs)) == (2, 1)


def test_import_loads_no_framework_and_no_part_of_warpbuild(out):
    script = "import sys, calls; print(*{'torch', 'numpy', 'warpbuild'} & {*sys.modules})"
    assert run(sys.executable, "-c", script, cwd=out / "python") == "\n"


def test_the_stubs_check_a_users_program(out, tmp_path):
    program = """
        import calls

        class Array: ...

        with calls.use("sim32"):
            width, copy = calls.width(Array())
            same: Array = calls.axpy(copy, copy, a=1, z=width)
            grid: tuple[int, int, int] = calls.plan(calls.width, same).launches[0].grid
            calls.axpy(same, same, repeat=1.5)  # type: ignore[arg-type]
            calls.axpy(same)  # type: ignore[call-arg]
    """
    write_files(tmp_path, {"program.py": program})
    environment = {"MYPYPATH": str(out / "python")}
    run(
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--follow-imports=silent",
        "--no-site-packages",
        "program.py",
        cwd=tmp_path,
        env=environment,
    )

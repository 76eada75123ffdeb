"""The softmax family of warpkernels, against torch in f64.

These run on both simulators. To run them on a GPU instead, name a build; that needs only pytest,
hypothesis and torch, and no compiler:

    WARPKERNELS_BUILD=build pytest tests/test_softmax.py
"""

import importlib
import json
import math
import os
import sys
from pathlib import Path

import pytest
import torch

GPU_BUILD = os.environ.get("WARPKERNELS_BUILD")
FORWARDS = ("softmax", "log_softmax")
KERNELS = (*FORWARDS, "softmax_backward", "log_softmax_backward")
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
GUARD = 77.0

each_kernel = pytest.mark.parametrize("kernel", KERNELS)
each_dtype = pytest.mark.parametrize("dtype", DTYPES.values(), ids=DTYPES)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The package and its manifest."""
    if GPU_BUILD:
        out = Path(GPU_BUILD)
        sys.path.insert(0, str(out / "python"))
        library = importlib.import_module("warpkernels")
    else:
        from projects import REPOSITORY, build, load

        options = "--targets", "sim32,sim64", "--kernels", ",".join(KERNELS)
        out = build(REPOSITORY, *options, out=tmp_path_factory.mktemp("warpkernels"))
        library = load(out)
    return library, json.loads((out / "manifest.json").read_text())


class Machine:
    def __init__(self, library):
        self.library = library
        self.device = "cuda" if GPU_BUILD else "cpu"
        self.multiprocessors = library.devices()[0].multiprocessors if GPU_BUILD else 4
        self.enough_rows = -(-self.multiprocessors // 2)  # for long rows not to be split
        self.generator = torch.Generator(self.device).manual_seed(0)

    def random(self, shape):
        return torch.randn(shape, generator=self.generator, device=self.device)

    def inputs(self, kernel, shape, dtype):
        x = 3 * self.random(shape)
        if kernel in FORWARDS:
            return [x.to(dtype)]
        y = getattr(torch, kernel.removesuffix("_backward"))(x, -1)
        # With a mean of 0 the row's sum would be small, and an error in it could hide.
        return [(self.random(shape) + 1).to(dtype), y.to(dtype)]

    def call(self, kernel, inputs, out=None):
        passed = {} if out is None else {"y" if kernel in FORWARDS else "dx": out}
        return getattr(self.library, kernel)(*inputs, **passed)

    def shapes_of_each_case(self):
        """Odd lengths, so that rows differ in alignment. The third is too long to keep on chip."""
        return [(5, 77), (3, 3001), (self.enough_rows, 200_003), (1, 70_001)]


@pytest.fixture(params=["gpu"] if GPU_BUILD else ["sim32", "sim64"])
def machine(request, built):
    library, _ = built
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # on a busy machine, torch's idle threads slow the simulator down
    with library.use(None if GPU_BUILD else request.param):
        yield Machine(library)
    torch.set_num_threads(threads)


def oracle(kernel, inputs):
    """The exact result, and the size of the terms in it, which f32 errors are relative to."""
    first, *rest = (tensor.double() for tensor in inputs)
    if kernel == "softmax":
        return (y := first.softmax(-1)), y
    if kernel == "log_softmax":
        return (y := first.log_softmax(-1)), y.abs() + 1
    dy, (y,) = first, rest
    if kernel == "softmax_backward":
        terms = y * (dy.abs() + (dy * y).abs().sum(-1, keepdim=True))
        return torch._softmax_backward_data(dy, y, -1, y.dtype), terms
    terms = dy.abs() + y.exp() * dy.abs().sum(-1, keepdim=True)
    return torch._log_softmax_backward_data(dy, y, -1, y.dtype), terms


def assert_right(kernel, inputs, actual):
    """Allows f32 arithmetic and a single rounding to the output's type."""
    expected, terms = oracle(kernel, inputs)
    assert (actual.shape, actual.dtype) == (inputs[0].shape, inputs[0].dtype)
    info = torch.finfo(actual.dtype)
    rounding = info.eps / 2 * expected.abs().clamp(min=info.tiny)
    close = (actual - expected).abs() <= rounding + 1e-5 * terms + 2.0**-126
    rounded = expected.to(actual.dtype)
    same = (actual == rounded) | (actual.isnan() & rounded.isnan())
    wrong = ~torch.where(rounded.isfinite(), close, same)
    assert not wrong.any(), (
        f"{kernel} of {tuple(actual.shape)}: {wrong.sum()} wrong, the first at "
        f"{wrong.nonzero()[0].tolist()}: {actual[wrong][0]}, not {expected[wrong][0]}"
    )


def guarded(tensor, offset):
    """A copy that starts `offset` elements past a 16-byte boundary, and the buffer around it."""
    buffer = tensor.new_full((tensor.numel() + 32,), GUARD)
    return buffer[8 + offset :][: tensor.numel()].view(tensor.shape).copy_(tensor), buffer


@each_kernel
@each_dtype
def test_every_variant(machine, built, kernel, dtype):
    short = [1, 2, 7, 8, 13, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 500, 1000, 1025, 2048]
    long = [4096, 4105, 8192, 12_001, 50_257, 70_001]
    shapes = [(3 + 300 // cols * 2, cols) for cols in short]  # odd, so a block is part empty
    shapes += [(machine.enough_rows, cols) for cols in long]
    reached = set()
    for shape in [*shapes, (1, 70_001)]:
        inputs = machine.inputs(kernel, shape, dtype)
        plan = machine.library.plan(kernel, *inputs)
        reached.add(plan.variant)
        assert_right(kernel, inputs, machine.call(kernel, inputs, inputs[0] * math.nan))
    (code,) = (
        code
        for code in built[1]["code_objects"]
        if (code["kernel"], code["target"]) == (kernel, plan.target)
    )
    (word,) = (f"T={name}" for name in DTYPES if DTYPES[name] == dtype)
    assert reached == {f["variant"] for f in code["functions"] if word in f["variant"].split()}


@each_kernel
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["f32", "bf16"])
@pytest.mark.parametrize(
    "offsets",
    [(1, 1, 1), (1, 0, 0), (0, 2, 0), (0, 0, 3)],
    ids=["all alike", "first input", "last input", "output"],
)
def test_misaligned_tensors(machine, kernel, dtype, offsets):
    for shape in [(9, 3), (5, 77), (3, 3001), (1, 70_001)]:
        inputs = machine.inputs(kernel, shape, dtype)
        inputs = [guarded(tensor, at)[0] for tensor, at in zip(inputs, offsets, strict=False)]
        out, buffer = guarded(inputs[0] * math.nan, offsets[-1])
        assert_right(kernel, inputs, machine.call(kernel, inputs, out))
        out.fill_(GUARD)
        assert (buffer == GUARD).all()


@pytest.mark.parametrize(
    ("kernel", "overwritten"), [*((k, 0) for k in KERNELS), *((k, 1) for k in KERNELS[2:])]
)
def test_in_place(machine, kernel, overwritten):
    for shape in machine.shapes_of_each_case():
        inputs = machine.inputs(kernel, shape, torch.bfloat16)
        copies = [tensor.clone() for tensor in inputs]
        assert_right(kernel, inputs, machine.call(kernel, copies, copies[overwritten]))


@pytest.mark.parametrize("kernel", FORWARDS)
@each_dtype
@pytest.mark.parametrize(
    ("cols", "case"), [(3, "warp"), (77, "warp"), (5001, "block"), (70_001, "split")]
)
def test_infinities_nan_and_extremes(machine, kernel, dtype, cols, case):
    most = torch.finfo(dtype).max
    (x,) = machine.inputs(kernel, (9, cols), dtype)
    x[0] = -math.inf
    x[1, cols // 2] = math.nan
    x[2, -1] = math.inf
    x[3, 0] = math.nan
    x[3, 1:] = -math.inf
    x[4, :-1] = -math.inf  # most threads see nothing else
    x[5, ::2] = -math.inf
    x[6] = -most
    x[7, 0], x[7, 1] = most, -most
    x[8] += 1000
    with machine.library.use(variant=f"case={case}"):
        y = machine.call(kernel, [x])
    assert y[:4].isnan().all()
    assert (y[4, :-1] == (0 if kernel == "softmax" else -math.inf)).all()
    assert_right(kernel, [x], y)


@each_kernel
@pytest.mark.parametrize("shape", [(40,), (2, 3, 4, 40), (0, 40), (3, 0), (2, 0, 300_000)], ids=str)
def test_leading_dimensions_and_empty_tensors(machine, kernel, shape):
    inputs = machine.inputs(kernel, shape, torch.float32)
    assert_right(kernel, inputs, machine.call(kernel, inputs))


@each_kernel
def test_millions_of_columns(machine, kernel):
    inputs = machine.inputs(kernel, (1, 2_000_001), torch.float32)
    assert_right(kernel, inputs, machine.call(kernel, inputs))


@pytest.mark.parametrize(("cols", "rows_per_block"), [(7, 64), (1101, 1)])
def test_more_rows_than_the_grid_has_room_for(machine, cols, rows_per_block):
    rows = 1100 * rows_per_block * machine.multiprocessors
    inputs = machine.inputs("softmax", (rows, cols), torch.float32)
    plan = machine.library.plan("softmax", *inputs)
    assert plan.grid[0] * plan.block[1] < rows
    assert_right("softmax", inputs, machine.call("softmax", inputs))


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize("cols", [128, 50_257, 2**27 + 1, 2**31 + 2**20], ids=str)
def test_more_than_2_to_the_31_elements(machine, cols):
    x = torch.zeros(2**31 // cols + 1, cols, dtype=torch.bfloat16, device=machine.device)
    x[-1, -100:] = 20 + machine.random(100)
    # One column stands for all the zeros of the last row.
    tail = x[-1, -101:].double()
    total = tail[1:].exp().sum() + cols - 100
    y = machine.call("softmax", [x], x)
    torch.testing.assert_close(y[-1, -101:].double(), tail.exp() / total, rtol=2**-7, atol=0)
    assert (y[-1, :-100] == y[-1, -101]).all()
    assert (y[:-1] == y.new_tensor(1 / cols)).all()

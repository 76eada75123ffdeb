"""The softmax family, against torch in f64."""

import itertools
import math

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, assert_rounded, each_float

FORWARDS = ("softmax", "log_softmax")
KERNELS = (*FORWARDS, "softmax_backward", "log_softmax_backward")
GUARD = 77.0

each_kernel = pytest.mark.parametrize("kernel", KERNELS)


def inputs_for(kernel, shape, dtype):
    x = 3 * torch.randn(shape)
    if kernel in FORWARDS:
        return [x.to(dtype)]
    y = getattr(torch, kernel.removesuffix("_backward"))(x, -1)
    # With a mean of 0 the row's sum would be small, and an error in it could hide.
    return [(torch.randn(shape) + 1).to(dtype), y.to(dtype)]


def run(machine, kernel, inputs, out=None):
    passed = {} if out is None else {"y" if kernel in FORWARDS else "dx": out}
    return machine.call(kernel, *inputs, **passed)


def enough_rows(machine):
    """For long rows not to be split."""
    return -(-machine.multiprocessors // 2)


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
    expected, terms = oracle(kernel, inputs)
    assert_rounded(actual, expected, inputs[0].dtype, terms)


def guarded(tensor, offset):
    """A copy that starts `offset` elements past a 16-byte boundary, and the buffer around it."""
    buffer = tensor.new_full((tensor.numel() + 32,), GUARD)
    return buffer[8 + offset :][: tensor.numel()].view(tensor.shape).copy_(tensor), buffer


@each_kernel
def test_every_variant(machine, kernel):
    short = [
        1,
        2,
        3,
        4,
        7,
        8,
        12,
        13,
        16,
        20,
        21,
        24,
        28,
        31,
        32,
        33,
        63,
        64,
        65,
        127,
        128,
        129,
        255,
        500,
        1000,
        1025,
        2048,
    ]
    long = [4096, 4105, 8192, 12_001, 50_257, 70_001]
    shapes = [(3 + 300 // cols * 2, cols) for cols in short]  # odd, so a block is part empty
    shapes += [(enough_rows(machine), cols) for cols in long]
    with machine.reaching_every_variant(kernel):
        for dtype, shape in itertools.product(FLOATS, [*shapes, (1, 70_001)]):
            inputs = inputs_for(kernel, shape, dtype)
            assert_right(kernel, inputs, run(machine, kernel, inputs))


@each_kernel
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["f32", "bf16"])
@pytest.mark.parametrize(
    "offsets",
    [(1, 1, 1), (1, 0, 0), (0, 2, 0), (0, 0, 3)],
    ids=["all alike", "first input", "last input", "output"],
)
def test_misaligned_tensors(machine, kernel, dtype, offsets):
    for shape in [(9, 3), (5, 77), (3, 3001), (1, 70_001)]:
        inputs = inputs_for(kernel, shape, dtype)
        inputs = [guarded(tensor, at)[0] for tensor, at in zip(inputs, offsets, strict=False)]
        out, buffer = guarded(inputs[0] * math.nan, offsets[-1])
        assert_right(kernel, inputs, run(machine, kernel, inputs, out))
        out.fill_(GUARD)
        assert (buffer == GUARD).all()


@pytest.mark.parametrize(
    ("kernel", "overwritten"), [*((k, 0) for k in KERNELS), *((k, 1) for k in KERNELS[2:])]
)
def test_in_place(machine, kernel, overwritten):
    # Odd lengths, so that rows differ in alignment. The fourth is too long to keep on chip.
    for shape in [(1501, 3), (5, 77), (3, 3001), (enough_rows(machine), 200_003), (1, 70_001)]:
        inputs = inputs_for(kernel, shape, torch.bfloat16)
        copies = [tensor.clone() for tensor in inputs]
        assert_right(kernel, inputs, run(machine, kernel, copies, copies[overwritten]))


@pytest.mark.parametrize("kernel", FORWARDS)
@each_float
@pytest.mark.parametrize(
    ("cols", "case"), [(3, "packed"), (77, "warp"), (5001, "block"), (70_001, "split")]
)
def test_infinities_nan_and_extremes(machine, kernel, dtype, cols, case):
    most = torch.finfo(dtype).max
    (x,) = inputs_for(kernel, (9, cols), dtype)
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
        y = machine.call(kernel, x)
    assert y[:4].isnan().all()
    assert (y[4, :-1] == (0 if kernel == "softmax" else -math.inf)).all()
    assert_right(kernel, [x], y)


@each_kernel
@pytest.mark.parametrize("shape", [(40,), (2, 3, 4, 40), (0, 40), (3, 0), (2, 0, 300_000)], ids=str)
def test_leading_dimensions_and_empty_tensors(machine, kernel, shape):
    inputs = inputs_for(kernel, shape, torch.float32)
    assert_right(kernel, inputs, run(machine, kernel, inputs))


@each_kernel
def test_millions_of_columns(machine, kernel):
    inputs = inputs_for(kernel, (1, 2_000_001), torch.float32)
    assert_right(kernel, inputs, run(machine, kernel, inputs))


@pytest.mark.parametrize(("cols", "rows_per_block"), [(7, 64), (1101, 1)])
def test_more_rows_than_the_grid_has_room_for(machine, cols, rows_per_block):
    rows = 1100 * rows_per_block * machine.multiprocessors
    inputs = inputs_for("softmax", (rows, cols), torch.float32)
    plan = machine.plan("softmax", *inputs)
    assert plan.grid[0] * plan.block[1] < rows
    assert_right("softmax", inputs, machine.softmax(*inputs))


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize("cols", [128, 50_257, 2**27 + 1, 2**31 + 2**20], ids=str)
def test_more_than_2_to_the_31_elements(machine, cols):
    x = torch.zeros(2**31 // cols + 1, cols, dtype=torch.bfloat16, device=machine.device)
    x[-1, -100:] = 20 + torch.randn(100, device=machine.device)
    # One column stands for all the zeros of the last row.
    tail = x[-1, -101:].double()
    total = tail[1:].exp().sum() + cols - 100
    y = machine.library.softmax(x, y=x)
    torch.testing.assert_close(y[-1, -101:].double(), tail.exp() / total, rtol=2**-7, atol=0)
    assert (y[-1, :-100] == y[-1, -101]).all()
    assert (y[:-1] == y.new_tensor(1 / cols)).all()

"""Row and column reductions, against torch in f64."""

import itertools
import math

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, assert_rounded, each_float, misaligned

KERNELS = ("reduce_rows", "reduce_columns")
OPS = SUM, PROD, MAX, MIN = range(4)

# Both kernels reduce dimension 1. These shapes take each path through them.
SAMPLES = [(70, 3), (9, 77), (3, 3001), (1, 70_001), (2, 5, 64), (1, 300, 7), (1, 3000, 16)]
each_sample = pytest.mark.parametrize("shape", SAMPLES, ids=str)


def reduce(machine, x, op):
    return machine.call("reduce_rows" if x.dim() == 2 else "reduce_columns", x, op)


def input_for(op, shape, dtype=torch.float32):
    """Sums and products of these are exact in f32, so one lost or repeated element shows."""
    if op == SUM:
        return torch.randint(-3, 4, shape).to(dtype)
    if op == PROD:
        powers = torch.randint(-1, 2, shape) * (torch.rand(shape) * shape[1] < 12)
        return (torch.randn(shape).sign() * 2.0**powers).to(dtype)
    return (torch.randn(shape) + (10 if op == MIN else -10)).to(dtype)


def check(machine, x, op):
    expected = (torch.sum, torch.prod, torch.amax, torch.amin)[op](x.double(), 1)
    actual = reduce(machine, x, op)
    torch.testing.assert_close(actual, expected.to(x.dtype), rtol=0, atol=0, equal_nan=True)


def test_every_variant_of_rows(machine):
    shapes = [(3 + 600 // k * 2, k) for k in (*LENGTHS, 2, 8, 16, 256, 500, 2048, 4105, 12_000)]
    shapes += [(40 * machine.multiprocessors, 1200), (2, 33_001), (2, 40_000)]
    with machine.reaching_every_variant("reduce_rows"):
        for (turn, dtype), (index, shape) in itertools.product(
            enumerate(FLOATS), enumerate(shapes)
        ):
            for op in SUM, 1 + (turn + index) % 3:
                check(machine, input_for(op, shape, dtype), op)


def test_every_variant_of_columns(machine):
    shapes = [
        (2, k, c) for k, c in zip(LENGTHS, (24, 1, 64, 3, 32, 16, 33, 8, 100, 5), strict=True)
    ]
    shapes += [(1, 3, 4104), (1, 700, 264), (1, 9000, 16), (1, 17_000, 1), (50, 4, 4)]
    with machine.reaching_every_variant("reduce_columns"):
        for (turn, dtype), (index, shape) in itertools.product(
            enumerate(FLOATS), enumerate(shapes)
        ):
            for op in SUM, 1 + (turn + index) % 3:
                check(machine, input_for(op, shape, dtype), op)


@each_sample
def test_sums_are_rounded_once(machine, shape):
    x = (torch.randn(shape) + 1).bfloat16()
    exact = x.double()
    assert_rounded(reduce(machine, x, SUM), exact.sum(1), x.dtype, exact.abs().sum(1))


@each_sample
@pytest.mark.parametrize("special", [math.nan, math.inf, -math.inf])
def test_nan_and_infinities_propagate(machine, shape, special):
    for op, place in zip(OPS, (0, shape[1] // 3, shape[1] // 2, -1), strict=True):
        x = input_for(op, shape, torch.bfloat16)
        x[0, place] = special
        check(machine, x, op)


@each_sample
def test_misaligned_input(machine, shape):
    check(machine, misaligned(input_for(SUM, shape, torch.float16)), SUM)


@each_float
@pytest.mark.parametrize("shape", [(3, 0), (2, 0, 5)], ids=str)
def test_no_elements_give_the_identity(machine, shape, dtype):
    x = torch.empty(shape, dtype=dtype)
    for op, identity in zip(OPS, (0, 1, -math.inf, math.inf), strict=True):
        assert torch.equal(reduce(machine, x, op), torch.full_like(x.sum(1), identity))


@pytest.mark.parametrize("shape", [(0, 9), (0, 300_000), (0, 9, 4), (2, 9000, 0)], ids=str)
def test_no_results(machine, shape):
    check(machine, torch.empty(shape), SUM)


@pytest.mark.parametrize("shape", [(40,), (2, 3, 40)], ids=str)
def test_leading_dimensions(machine, shape):
    x = input_for(SUM, shape)
    assert torch.equal(machine.reduce_rows(x, SUM), x.sum(-1))


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4)], ids=str)
@pytest.mark.parametrize("op", [-1, 4])
def test_an_unknown_op_is_refused(machine, shape, op):
    with pytest.raises(ValueError, match="op"):
        reduce(machine, torch.ones(shape), op)


def test_columns_use_32_lanes_at_any_width(machine):
    x = torch.randn(2, 500, 24)
    assert math.prod(machine.plan("reduce_columns", x, SUM).block) == 32 * 32
    if not GPU_BUILD:
        with machine.library.use("sim32"):
            narrow = machine.reduce_columns(x, SUM)
        assert torch.equal(machine.reduce_columns(x, SUM), narrow)


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize(
    "shape",
    [(2**27 + 1, 16), (1, 2**31 + 9), (1, 2**27 + 1, 16), (1, 16, 2**27 + 8), (2**25 + 1, 8, 8)],
    ids=str,
)
def test_more_than_2_to_the_31_elements(machine, shape):
    x = torch.zeros(shape, dtype=torch.bfloat16, device=machine.device)
    x.view(-1)[-1] = 3
    y = getattr(machine.library, KERNELS[len(shape) - 2])(x, SUM).view(-1)
    assert (y[-1], y.count_nonzero()) == (3, 1)

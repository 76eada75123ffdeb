"""The elementwise kernels and the ranges, against torch and NumPy in f64."""

import itertools
import math

import numpy as np
import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, assert_rounded, each_float, misaligned

KERNELS = ("add", "frexp", "arange", "linspace")
INTEGERS = (torch.int32, torch.int64)
COUNTS = (0, 2, *LENGTHS, 4096, 8200, 8201)  # whole tiles, a tail of vectors, and a shorter one
GUARD = 77


def assert_sum(y, a, b, alpha):
    assert_rounded(y, torch.add(a.double(), b.double(), alpha=alpha), a.dtype, error=1e-7)


def assert_split(results, x):
    mantissa, exponent = map(torch.from_numpy, np.frexp(x.double().numpy()))
    torch.testing.assert_close(results[0], mantissa.to(x.dtype), rtol=0, atol=0, equal_nan=True)
    torch.testing.assert_close(results[1], exponent.where(x.isfinite(), 0), rtol=0, atol=0)
    assert results[0][x == 0].signbit().equal(x[x == 0].signbit())


def filled(machine, kernel, count, dtype, *scalars, offset=0):
    """Checks that nothing around the result is written."""
    buffer = torch.full((offset + count + 16,), GUARD, dtype=dtype)
    y = buffer[offset : offset + count]
    machine.call(kernel, y, *scalars)
    assert (buffer[:offset] == GUARD).all()
    assert (buffer[offset + count :] == GUARD).all()
    return y


def test_add(machine):
    with machine.reaching_every_variant("add"):
        for dtype, count in itertools.product(FLOATS, COUNTS):
            a, b = torch.randn(count).to(dtype), torch.randn(count).to(dtype)
            assert_sum(machine.add(a, b), a, b, 1)
            assert_sum(machine.add(a, b, -0.375), a, b, -0.375)


@each_float
@pytest.mark.parametrize("which", range(3), ids=["a", "b", "y"])
def test_add_with_one_tensor_misaligned(machine, dtype, which):
    a, b, y = (misaligned(torch.randn(5000).to(dtype), int(i == which)) for i in range(3))
    assert_sum(machine.add(a, b, y=y), a, b, 1)


@pytest.mark.parametrize("which", range(2), ids=["a", "b"])
def test_add_in_place(machine, which):
    a, b = torch.randn(3, 5, 333), torch.randn(3, 5, 333)
    copies = a.clone(), b.clone()
    assert_sum(machine.add(*copies, 2, y=copies[which]), a, b, 2)


def test_add_does_not_broadcast(machine):
    with pytest.raises(ValueError, match="b"):
        machine.add(torch.ones(2, 3), torch.ones(3, 2))


def test_frexp(machine):
    with machine.reaching_every_variant("frexp"):
        for dtype, count in itertools.product(FLOATS, COUNTS):
            x = (torch.randn(count) * 100).to(dtype)
            assert_split(machine.frexp(x), x)


@each_float
def test_frexp_of_every_kind_of_number(machine, dtype):
    """Every 16-bit pattern. In f32, each is both halves of a number, or one half beside zeros."""
    bits = torch.arange(-(2**15), 2**15).short()
    if dtype == torch.float32:
        bits = torch.cat([bits.repeat_interleave(2), torch.stack([bits, bits * 0], 1).flatten()])
    x = torch.cat([bits.view(dtype), torch.tensor([-0.0, math.inf, -math.inf], dtype=dtype)])
    assert_split(machine.frexp(x), x)


@each_float
def test_frexp_in_place_and_misaligned(machine, dtype):
    x = torch.randn(50, 100).to(dtype)
    for offset, exponent_offset in (0, 0), (1, 0), (0, 2):
        copy = misaligned(x, offset)
        exponent = misaligned(torch.zeros(x.shape, dtype=torch.int32), exponent_offset)
        assert_split(machine.frexp(copy, mantissa=copy, exponent=exponent), x)


def test_arange(machine):
    with machine.reaching_every_variant("arange"):
        for dtype, count, offset in itertools.product(FLOATS + INTEGERS, COUNTS, [0, 1]):
            start, step = (9, -3) if dtype in INTEGERS else (-2.5, 0.1)
            y = filled(machine, "arange", count, dtype, start, step, offset=offset)
            expected = start + step * torch.arange(count, dtype=torch.float64)
            if dtype in INTEGERS:
                assert y.equal(expected.to(dtype))
            else:
                assert_rounded(y, expected, dtype, expected.abs() + 2.5, error=2e-7)


@pytest.mark.parametrize(
    ("dtype", "start", "step"),
    [
        (torch.int32, 2**31 - 1, -(2**25 + 1)),
        (torch.int64, 2**53 - 1, 1),
        (torch.int64, -(2**53) + 1, 2**53 - 1),
    ],
)
def test_arange_is_exact_for_integers(machine, dtype, start, step):
    y = filled(machine, "arange", 100, dtype, start, step)
    assert y.tolist() == list(range(start, start + 100 * step, step))


def test_arange_truncates_fractions_for_integers(machine):
    assert filled(machine, "arange", 3, torch.int64, -1.5, 2.75).tolist() == [-1, 1, 3]


@pytest.mark.parametrize("scalars", [(2**53 + 1, 1), (0, -(2**53) - 1), (math.nan, 1)], ids=str)
def test_arange_refuses_an_integer_that_may_be_rounded(machine, scalars):
    with pytest.raises(ValueError, match="9007199254740992"):
        machine.arange(torch.zeros(3, dtype=torch.int64), *scalars)


def test_linspace(machine):
    start, end = torch.tensor([0.1, -7.3]).tolist()
    with machine.reaching_every_variant("linspace"):
        for dtype, count, offset in itertools.product(FLOATS, COUNTS, [0, 1]):
            y = filled(machine, "linspace", count, dtype, start, end, offset=offset)
            with machine.library.use(variant="Index=i64"):
                assert y.equal(filled(machine, "linspace", count, dtype, start, end, offset=offset))
            expected = torch.linspace(start, end, count, dtype=torch.float64)
            assert_rounded(y, expected, dtype, start - end, error=2e-7)
            assert y[:1].equal(expected[:1].to(dtype))
            assert y[-1:].equal(expected[-1:].to(dtype))


def test_more_tiles_than_the_grid_has_room_for(machine):
    y = torch.zeros(2**20 * machine.multiprocessors + 5, dtype=torch.int64)
    plan = machine.plan("arange", y, 0, 1)
    assert plan.grid[0] * plan.block[0] * 4 < len(y)
    machine.arange(y, 0, 1)
    assert y.equal(torch.arange(len(y)))


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
def test_more_than_2_to_the_31_elements(machine):
    y = torch.empty(2**31 + 5001, dtype=torch.bfloat16, device=machine.device)
    machine.library.linspace(y, -1, 3)
    machine.library.add(y, y, 2, y=y)
    assert y[[0, 2**30, 2**31, -1]].tolist() == [-3, 3, 9, 9]


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("alpha", [1.0, -0.5])
def test_add_function(machine, compiled, alpha):
    add = machine.library.torch.add
    if compiled:
        add = torch.compile(add, fullgraph=True, backend="aot_eager", dynamic=False)
    a, b = (torch.randn(7, 7, device=machine.device, requires_grad=True) for _ in range(2))
    y, expected, dy = add(a, b.T, alpha=alpha), torch.add(a, b.T, alpha=alpha), torch.randn_like(a)
    torch.testing.assert_close(y, expected)
    torch.testing.assert_close(*(torch.autograd.grad(one, (a, b), dy) for one in (y, expected)))


def test_add_function_promotes_floats(machine):
    add = machine.library.torch.add
    a, b = torch.randn(2, 9, device=machine.device)
    for pair in (a.bfloat16(), b), (a, b.half()), (a.half(), b.bfloat16()):
        torch.testing.assert_close(add(*pair), torch.add(*pair))
    with pytest.raises(TypeError):
        add(a, b.int())

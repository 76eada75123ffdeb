"""Transpose, which must copy every bit."""

import itertools

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, each_float, misaligned

KERNELS = ("transpose",)


def random_bits(shape, dtype):
    """NaNs of every payload are among them."""
    words = torch.randint(-(2**15), 2**15, (*shape, dtype.itemsize // 2), dtype=torch.int16)
    return words.view(dtype).view(shape)


def assert_transposed(x, y):
    bits = torch.int32 if x.dtype == torch.float32 else torch.int16
    assert y.view(bits).equal(x.view(bits).mT)


def test_every_variant(machine):
    shapes = [
        (2, 72, 264),
        (1, 264, 136),
        (3, 65, 129),
        (1, 1, 1),
        (3, 2, 8),
        (5, 3, 1000),
        (2, 4, 2056),
    ]
    with machine.reaching_every_variant("transpose"):
        for dtype, shape in itertools.product(FLOATS, shapes):
            x = random_bits(shape, dtype)
            assert_transposed(x, machine.transpose(x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["f32", "bf16"])
def test_thin_and_small_matrices(machine, dtype):
    thin = [
        (2, 3, 5001),
        (2, 2, 500),
        (1, 7, 700),
        (2, 8, 4104),
        *((2, 33, length) for length in LENGTHS),
    ]
    small = [(1001, 2, 3), (301, 8, 24), (7, 17, 30), (5000, 1, 1)]
    for b, m, n in thin + small:
        for x in random_bits((b, m, n), dtype), random_bits((b, n, m), dtype):
            assert_transposed(x, machine.transpose(x))


@each_float
def test_misaligned_tensors(machine, dtype):
    x = random_bits((2, 16, 40), dtype)
    assert_transposed(x, machine.transpose(misaligned(x)))
    assert_transposed(x, machine.transpose(x, y=misaligned(x.new_zeros(2, 40, 16))))


@pytest.mark.parametrize("shape", [(0, 8, 8), (2, 0, 3), (2, 8, 0)], ids=str)
def test_empty_tensors(machine, shape):
    assert machine.transpose(torch.empty(shape)).shape == torch.empty(shape).mT.shape


def test_in_place_is_refused(machine):
    x = torch.ones(1, 8, 8)
    with pytest.raises(ValueError, match="shares memory"):
        machine.transpose(x, y=x)


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize(
    "shape", [(1, 2**16 + 8, 2**15), (1, 2**16 + 1, 2**15 + 1), (2**28, 3, 3)], ids=str
)
def test_more_than_2_to_the_31_elements(machine, shape):
    x = torch.randn(shape, dtype=torch.bfloat16, device=machine.device)
    assert_transposed(x, machine.library.transpose(x))


@pytest.mark.parametrize("shape", [(5, 8), (2, 3, 8, 4), (0, 4, 3)], ids=str)
def test_function(machine, shape):
    x = torch.randn(shape, device=machine.device, requires_grad=True)
    y = machine.library.torch.transpose(x[..., ::2]).mul_(2)
    dy = torch.randn_like(y)
    assert y.is_contiguous()
    assert y.equal(2 * x[..., ::2].mT)
    (expected,) = torch.autograd.grad(2 * x[..., ::2].mT, x, dy)
    assert torch.autograd.grad(y, x, dy)[0].equal(expected)


def test_compiled(machine):
    transpose = torch.compile(machine.library.torch.transpose, fullgraph=True, backend="aot_eager")
    x = torch.randn(2, 3, 8, 5, device=machine.device, requires_grad=True)
    y = transpose(x)
    dy = torch.randn_like(y)
    assert y.equal(x.mT)
    assert torch.autograd.grad(y, x, dy)[0].equal(dy.mT)

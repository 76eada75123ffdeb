"""Multinomial sampling, against a search of torch's running sums in f64."""

import itertools

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, each_float, misaligned

KERNELS = ("multinomial",)
ALMOST_ONE = 1 - 2**-24


def oracle(weights, u):
    sums = weights.double().cumsum(-1)
    return torch.searchsorted(sums, u * sums[..., -1:], right=True)


def small_integers(shape, dtype=torch.float32):
    """Weights whose sums are exact in any order. No row is all 0."""
    weights = torch.randint(0, 4, shape).to(dtype)
    weights[..., shape[-1] // 2] = 1
    return weights


def uniforms(*shape):
    u = torch.rand(shape)
    u[..., 0], u[..., -1] = 0, ALMOST_ONE
    return u


def test_every_variant(machine):
    shapes = [*((5, k) for k in LENGTHS), (3, 50_257)]
    with machine.reaching_every_variant("multinomial"):
        for dtype, shape in itertools.product(FLOATS, shapes):
            weights, u = small_integers(shape, dtype), uniforms(shape[0], 70)
            assert machine.multinomial(weights, u).equal(oracle(weights, u))
        for dtype, k in itertools.product(FLOATS, LENGTHS):
            weights, u = small_integers((70, k), dtype), uniforms(70).view(70, 1)
            assert machine.multinomial(weights, u).equal(oracle(weights, u))


def test_parts_longer_than_a_block(machine):
    for rows, k in (16 * machine.multiprocessors, 4200), (2, 40_000 * machine.multiprocessors):
        weights, u = small_integers((rows, k)), uniforms(rows, 9)
        assert machine.multinomial(weights, u).equal(oracle(weights, u))


def test_more_rows_and_draws_than_the_grid_has_room_for(machine):
    weights = small_integers((4100 * machine.multiprocessors, 3))
    u = torch.rand(len(weights), 64)
    scan, draw = machine.plan("multinomial", weights, u).launches
    assert scan.grid[0] < len(weights)
    assert draw.grid[0] * draw.block[0] < u.numel()
    assert machine.multinomial(weights, u).equal(oracle(weights, u))


@each_float
def test_misaligned_weights(machine, dtype):
    for offset, k in itertools.product(range(1, 8), [3, 64, 200]):
        weights, u = small_integers((2, k), dtype), uniforms(2, 50)
        assert machine.multinomial(misaligned(weights, offset), u).equal(oracle(weights, u))


@pytest.mark.parametrize("k", [4, 512, 2**14])
def test_a_sum_must_exceed_and_not_just_reach(machine, k):
    classes = torch.arange(0, k, max(k // 512, 1))[None]
    weights, u = torch.ones(1, k), classes / k
    assert machine.multinomial(weights, u).equal(classes)
    just_below = u[:, 1:].nextafter(torch.tensor(0.0))
    assert machine.multinomial(weights, just_below).equal(classes[:, 1:] - 1)


def test_the_product_is_not_rounded(machine):
    weights, u = torch.ones(1, 6), torch.tensor([[5 / 6]])  # a little less, in f32
    assert u * 6 == 5
    assert machine.multinomial(weights, u).item() == 4


@pytest.mark.parametrize("k", [70, 3000, 30_000])
def test_rounded_sums_never_draw_a_zero_weight(machine, k):
    weights = torch.rand(4, k) * (torch.rand(4, k) < 40 / k)
    sums = weights.double().cumsum(-1)
    # The draws crowd around the boundaries, where the order of summing shows.
    boundaries = (sums / sums[:, -1:]).gather(-1, weights.topk(20).indices)
    u = (boundaries[..., None] + torch.arange(-4, 5) * 2**-25).flatten(1).float()
    u = u.clamp(0, ALMOST_ONE)
    y = machine.multinomial(weights, u)
    assert (weights.gather(-1, y) > 0).all()
    assert ((oracle(weights, u - 1e-6) <= y) & (y <= oracle(weights, u + 1e-6))).all()


@pytest.mark.parametrize("k", [5, 300, 20_000])
def test_rows_with_little_or_no_weight(machine, k):
    weights = torch.zeros(4, k)
    weights[1, 0] = weights[2, -1] = 1
    weights[3, 1], weights[3, 3] = 1, 1e-30
    y = machine.multinomial(weights, torch.tensor([0, 0.5, ALMOST_ONE, 1]).repeat(4, 1))
    assert y.tolist() == [[-1] * 4, [0] * 4, [k - 1] * 4, [1, 1, 1, 3]]


@pytest.mark.parametrize("bad", [torch.nan, torch.inf, -1e9])
def test_bad_data_gives_a_class_or_minus_one(machine, bad):
    weights, u = torch.rand(2, 9000), torch.rand(2, 20)
    weights[0, 4000] = u[1, 3] = bad
    y = machine.multinomial(weights, u)
    assert ((y >= -1) & (y < 9000)).all()


def test_leading_dimensions_and_empty_tensors(machine):
    for leading, s in ((), 3), ((2, 3), 3), ((0,), 3), ((2,), 0):
        weights, u = small_integers((*leading, 40)), torch.rand(*leading, s)
        assert machine.multinomial(weights, u).equal(oracle(weights, u))
    assert (machine.multinomial(torch.empty(2, 0), torch.rand(2, 3)) == -1).all()


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize("k", [50_257, 2**31 + 2**20])
def test_more_than_2_to_the_31_elements(machine, k):
    weights = torch.zeros(2**31 // k + 1, k, dtype=torch.bfloat16, device=machine.device)
    weights[-1, -100:], u = small_integers((100,)), uniforms(len(weights), 9)
    y = machine.library.multinomial(weights, u.to(machine.device)).cpu()
    assert y[-1].equal(k - 100 + oracle(weights[-1, -100:].cpu(), u[-1]))
    assert (y[:-1] == -1).all()

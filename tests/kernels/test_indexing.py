"""scatter, repeat_interleave and embedding_renorm, against torch in f64."""

import itertools
import math

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, assert_rounded, each_float, misaligned

KERNELS = ("scatter", "repeat_interleave", "embedding_renorm")
ADD, SET, MAX, MIN = range(4)
COMBINE = {ADD: torch.add, MAX: torch.maximum, MIN: torch.minimum}
EXTREME_INDICES = [-(2**63), -(2**32), 2**32, 2**63 - 1]

on_gpu_only = pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")


def small_integers(*shape, dtype):
    """Their sums are exact in any order."""
    return torch.randint(-3, 4, shape).to(dtype)


def assert_scatters(machine, dst, starts, updates, op):
    expected, w = dst.double(), updates.shape[1]
    for start, update in zip(starts.tolist(), updates.double(), strict=True):
        if 0 <= start <= len(dst) - w:
            window = expected[start : start + w]
            window.copy_(update if op == SET else COMBINE[op](window, update))
    machine.scatter(dst, starts, updates, op)
    torch.testing.assert_close(dst.double(), expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("op", [ADD, MAX, MIN])
def test_scatter_every_variant(machine, op):
    with machine.reaching_every_variant("scatter"):
        for dtype, d, w in itertools.product(FLOATS, (1, 6, 33, 64, 1032), (1, 3)):
            dst, updates = small_integers(9, d, dtype=dtype), small_integers(21, w, d, dtype=dtype)
            assert_scatters(machine, dst, torch.randint(-2, 11, (21,)), updates, op)


@each_float
@pytest.mark.parametrize("d", [1, 6, 64])
def test_scatter_sets_each_element_to_one_of_its_writers(machine, dtype, d):
    dst, starts = torch.zeros(12, d, dtype=dtype), torch.randint(7, (40,))
    updates = (5 + torch.randn(40, 3, d)).to(dtype)
    machine.scatter(dst, starts, updates, SET)
    written = starts[:, None] + torch.arange(3)
    for row, actual in enumerate(dst):
        writers = updates[written == row]
        assert (actual == writers).any(0).all() if len(writers) else not actual.any()


@pytest.mark.parametrize("op", range(4))
def test_scatter_drops_windows_that_stick_out(machine, op):
    starts = torch.tensor([-1, -10, 0, 7, 8, 9, 10, *EXTREME_INDICES])
    for rows in 10, 2, 0:
        dst = small_integers(rows, 8, dtype=torch.float32)
        assert_scatters(machine, dst, starts, small_integers(11, 3, 8, dtype=dst.dtype), op)


@each_float
@pytest.mark.parametrize("op", [MAX, MIN])
def test_scatter_extremes_propagate_nan(machine, dtype, op):
    for d in 5, 6, 8:
        dst, updates = torch.randn(3, d).to(dtype), torch.randn(12, 1, d).to(dtype)
        dst[0, 0] = updates[4, 0, 1] = math.nan
        updates[5, 0, 2], updates[6, 0, 3] = math.inf, -math.inf
        assert_scatters(machine, dst, torch.arange(12) % 3, updates, op)
        assert dst.isnan().sum() == 2


@pytest.mark.parametrize("offsets", [(1, 0), (0, 1), (2, 2)], ids=str)
def test_scatter_misaligned(machine, offsets):
    dst = misaligned(small_integers(5, 16, dtype=torch.float16), offsets[0])
    updates = misaligned(small_integers(9, 2, 16, dtype=dst.dtype), offsets[1])
    assert_scatters(machine, dst, torch.randint(4, (9,)), updates, ADD)


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_scatter_leaves_the_other_half_of_a_word_alone(machine, dtype):
    buffer = torch.full((8,), -0.0, dtype=dtype)
    dst = buffer[1:7].view(6, 1)
    machine.scatter(dst, torch.tensor([0, 1, 4, 5]), torch.ones(4, 1, 1, dtype=dtype), ADD)
    assert buffer.tolist() == [0, 1, 1, 0, 0, 1, 1, 0]
    assert torch.equal(buffer.signbit(), buffer == 0)


def test_scatter_more_updates_than_the_grid_has_room_for(machine):
    n = 1030 * machine.multiprocessors
    dst, starts, updates = torch.zeros(7, 255), torch.randint(7, (n,)), torch.ones(n, 1, 255)
    assert machine.plan("scatter", dst, starts, updates, ADD).grid[0] * 256 < updates.numel()
    machine.scatter(dst, starts, updates, ADD)
    assert (dst == starts.bincount()[:, None]).all()


@pytest.mark.parametrize("op", [-1, 4])
def test_scatter_refuses_an_unknown_op(machine, op):
    with pytest.raises(ValueError, match="op"):
        machine.scatter(torch.zeros(1, 1), torch.tensor([0]), torch.zeros(1, 1, 1), op)


def assert_repeats(machine, repeats, total=None):
    repeated = torch.repeat_interleave(repeats.long().clamp(min=0))
    total = len(repeated) if total is None else total
    expected = torch.cat([repeated, torch.full((total,), -1)])[:total]
    assert torch.equal(machine.repeat_interleave(repeats, total), expected)


def test_repeat_interleave_every_variant(machine):
    with machine.reaching_every_variant("repeat_interleave"):
        for dtype, n in itertools.product((torch.int64, torch.int32), (0, *LENGTHS)):
            assert_repeats(machine, torch.randint(-3, 65, (n,), dtype=dtype))


def test_repeat_interleave_several_rounds_in_a_span(machine):
    assert_repeats(machine, torch.randint(3, (9000 * machine.multiprocessors + 1,)))


def test_repeat_interleave_huge_counts_among_zeros(machine):
    repeats = torch.zeros(30_000, dtype=torch.int64)
    assert_repeats(machine, repeats)
    repeats[[0, 9000, 9001, -1]] = torch.tensor([8191, 40_000, 8192, 1])
    assert_repeats(machine, repeats)


@pytest.mark.parametrize("total", [0, 1, 5000, 30_000])
def test_repeat_interleave_cuts_or_pads(machine, total):
    assert_repeats(machine, torch.randint(8, (2000,)), total)
    assert_repeats(machine, torch.zeros(0, dtype=torch.int64), total)


def test_repeat_interleave_counts_whose_sum_overflows(machine):
    repeats = torch.tensor([2, -(2**63), 1] + [2**63 - 1] * 3000)
    assert machine.repeat_interleave(repeats, 6).tolist() == [0, 0, 2, 3, 3, 3]


def assert_renorms(machine, weight, indices, max_norm, p=2.0):
    before, rows = weight.clone(), len(weight)
    valid = indices[(indices >= -rows) & (indices < rows)]
    expected = torch.embedding_renorm_(weight.double(), valid, max_norm, p)
    machine.embedding_renorm(weight, indices, max_norm, p)
    assert_rounded(weight, expected, weight.dtype)
    kept = (expected == before).all(1)
    assert torch.equal(weight[kept], before[kept])
    return kept


def test_embedding_renorm_every_variant(machine):
    with machine.reaching_every_variant("embedding_renorm"):
        for dtype, d in itertools.product(FLOATS, (*LENGTHS, 8, 136, 4096)):
            weight = (torch.randn(37, d) * torch.rand(37, 1)).to(dtype)
            indices = torch.randint(-37, 37, (3, 15))
            kept = assert_renorms(machine, weight, indices, 0.3 * math.sqrt(d))
            assert 0 < kept.sum() < 37


@pytest.mark.parametrize("p", [0.5, 1.0, 2.0, 3.0, 7.5])
@pytest.mark.parametrize("magnitude", [1e-25, 1.0, 1e25])
def test_embedding_renorm_powers_neither_overflow_nor_vanish(machine, p, magnitude):
    weight = magnitude * torch.randn(6, 40)
    weight[0] = 0
    weight[1, ::2] = 0
    kept = assert_renorms(machine, weight, torch.arange(6), magnitude, p)
    assert kept.tolist() == [True] + [False] * 5


def test_embedding_renorm_scales_a_row_once(machine):
    # The norm is near the 1e-7 that is added to it, so a second scaling would show.
    weight = misaligned(torch.full((3, 64), 1e-8))
    assert_renorms(machine, weight, torch.tensor([1, -2] * 200), 1e-9)


def test_embedding_renorm_skips_indices_out_of_range(machine):
    indices = torch.tensor([-5, -4, 4, *EXTREME_INDICES])
    kept = assert_renorms(machine, 9 + torch.randn(4, 8), indices, 1.0)
    assert kept.tolist() == [False, True, True, True]


@pytest.mark.parametrize("p", [2.0, 3.0])
def test_embedding_renorm_nan_and_infinity(machine, p):
    weight = 9 + torch.randn(3, 8)
    weight[0, 1] = weight[2, 0] = math.nan
    weight[1:, 2] = math.inf
    assert_renorms(machine, weight, torch.arange(3), 1.0, p)


@pytest.mark.parametrize(("max_norm", "p"), [(-1, 2), (1, 0), (1, math.inf), (1, math.nan)])
def test_embedding_renorm_refuses_bad_scalars(machine, max_norm, p):
    with pytest.raises(ValueError, match=r"max_norm >= 0|p > 0"):
        machine.embedding_renorm(torch.ones(1, 1), torch.tensor([0]), max_norm, p)


@on_gpu_only
def test_more_than_2_to_the_31_elements(machine):
    kernels, rows = machine.library, 2**21 + 2
    table = torch.zeros(rows, 1024, dtype=torch.bfloat16, device=machine.device)
    last = torch.tensor([rows - 1], device=machine.device)
    kernels.scatter(table, last, table.new_ones(1, 1, 1024), ADD)
    kernels.embedding_renorm(table, last, 16.0)
    assert (table[-1] == 0.5).all()
    assert not table[:-1].any()
    del table
    y = kernels.repeat_interleave(torch.tensor([2**31 + 1, 0, 2], device=machine.device), 2**31 + 4)
    assert y[-4:].tolist() == [0, 2, 2, -1]
    assert not y[:-3].any()

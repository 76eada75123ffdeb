"""sort, topk, kthvalue and mode, against torch's stable sort. Values are compared bit for bit."""

import math

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, misaligned

KERNELS = ("sort", "topk", "kthvalue", "mode")
DTYPES = (*FLOATS, torch.int32, torch.int64)
BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}
LONG = 8200  # for one block to sort
SPLIT = 33_001  # for one block to select from, if rows are few

each_kernel = pytest.mark.parametrize("kernel", KERNELS)
gpu_only = pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")


def bits(tensor):
    return tensor.view(BITS[tensor.itemsize])


def edge_values(dtype):
    if not dtype.is_floating_point:
        return torch.tensor([torch.iinfo(dtype).min, -1, 0, 1, torch.iinfo(dtype).max], dtype=dtype)
    info = torch.finfo(dtype)
    positive = torch.tensor([0, info.tiny * info.eps, info.max, math.inf, math.nan], dtype=dtype)
    lowest_nan = bits(positive[3:4]) + 1
    positive = torch.cat([bits(positive), lowest_nan])
    return torch.cat([positive, positive | torch.iinfo(positive.dtype).min]).view(dtype)


def drawn_from(values, shape):
    return bits(values)[torch.randint(len(values), shape)].view(values.dtype)


def mixed(shape, dtype):
    """Any bit patterns, with repeats and edge values among them."""
    pool = torch.randint(256, (shape[-1] // 2 + 1, dtype.itemsize), dtype=torch.uint8)
    return drawn_from(torch.cat([pool.view(dtype).flatten(), edge_values(dtype)]), shape)


def stable_order(x, descending=False):
    exact = x.double() if x.is_floating_point() else x
    return exact.sort(dim=-1, descending=descending, stable=True).indices


def assert_entries(actual, x, indices):
    """`indices` has a last dimension, which kthvalue's and mode's results lack."""
    shape = indices.shape if actual[0].ndim == x.ndim else indices.shape[:-1]
    assert actual[0].dtype == x.dtype
    torch.testing.assert_close(actual[1], indices.reshape(shape), rtol=0, atol=0)
    assert torch.equal(bits(actual[0]), bits(x).gather(-1, indices).reshape(shape))


def check_sort(machine, x, descending=False):
    assert_entries(machine.sort(x, descending), x, stable_order(x, descending))


def check_topk(machine, x, k=None, largest=True):
    k = min(50, x.shape[-1] // 2 + 1) if k is None else k
    assert_entries(machine.topk(x, k, largest), x, stable_order(x, largest)[..., :k])


def check_kthvalue(machine, x, k=None):
    k = k or (x.shape[-1] + 1) // 2
    assert_entries(machine.kthvalue(x, k), x, stable_order(x)[..., k - 1 : k])


def check_mode(machine, x):
    x = x.masked_fill(x.isnan(), 1)  # torch has no rule for NaN
    exact = x.double() if x.is_floating_point() else x
    is_mode = exact == exact.mode(-1, keepdim=True).values
    last = (is_mode * torch.arange(x.shape[-1])).amax(-1, keepdim=True)
    assert_entries(machine.mode(x), x, last)


CHECKS = {"sort": check_sort, "topk": check_topk, "kthvalue": check_kthvalue, "mode": check_mode}


@each_kernel
def test_every_variant(machine, kernel):
    longest = SPLIT if kernel in ("topk", "kthvalue") else LONG
    with machine.reaching_every_variant(kernel):
        for dtype in DTYPES:
            for shape in [(45, 7), (3, 50), (2, 600), (1, longest)]:
                CHECKS[kernel](machine, mixed(shape, dtype))
            if kernel == "topk":
                check_topk(machine, mixed((1, 2100), dtype), k=2049)
                check_topk(machine, mixed((1, 4200), dtype), k=4097)


@each_kernel
def test_lengths_around_warps_and_blocks(machine, kernel):
    for n in (*LENGTHS, 2, 128, 256, 257, 512, 513, 8192, 8193):
        x = mixed((3 if n < 2000 else 1, n), torch.bfloat16)
        CHECKS[kernel](machine, misaligned(x))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_ties_nan_and_zeros_in_both_directions(machine, dtype):
    for n in 40, 300:
        x = drawn_from(edge_values(dtype), (2, n))
        for descending in False, True:
            check_sort(machine, x, descending)
            for k in 1, n // 3, n:
                check_topk(machine, x, k, descending)
        for k in 1, n // 3, n // 2, n - 3, n:
            check_kthvalue(machine, x, k)
        check_mode(machine, x)


def test_ties_across_blocks(machine):
    x = drawn_from(edge_values(torch.float16), (2, SPLIT))
    check_sort(machine, x[:, :LONG].contiguous(), descending=True)
    check_topk(machine, x[:, :LONG].contiguous(), 4000, largest=False)
    check_mode(machine, x[:, :LONG].contiguous())
    check_topk(machine, x, 2048)
    for k in 1, SPLIT // 3, SPLIT:
        check_kthvalue(machine, x, k)


@each_kernel
@pytest.mark.parametrize("varying", [0, 0xFF, 0x0300_0300, 0x0003_0303], ids=hex)
def test_digits_that_all_values_share(machine, kernel, varying):
    """Their passes are skipped, which changes the buffer that a long sort ends in."""
    for n in 300, LONG:
        CHECKS[kernel](machine, torch.randint(2**31, (1, n), dtype=torch.int32) & varying)


def test_constant_rows_that_differ(machine):
    x = torch.tensor([[3], [2]]).repeat(1, LONG)
    check_sort(machine, x)
    check_mode(machine, x)


@pytest.mark.parametrize("n", [12, 60, 1200, 8400])
def test_mode_is_the_smallest_of_the_most_frequent(machine, n):
    x = torch.stack([torch.randperm(n) // copies - 1 for copies in (1, n // 3)])
    values, indices = machine.mode(x)
    assert values.tolist() == [-1, -1]
    assert indices.tolist() == [(row == -1).nonzero().max() for row in x]


@pytest.mark.parametrize("n", [3, 300])
def test_mode_counts_nans_as_one_value(machine, n):
    x = torch.arange(n).float()
    x[0], x[1] = math.nan, -math.nan
    value, index = machine.mode(x)
    assert value.isnan()
    assert index == 1


def test_mode_has_no_block_under_two_warps(machine):
    plan = machine.plan("mode", torch.zeros(1, 2))
    assert plan.block[0] == (128 if plan.target.startswith(("sim64", "gfx9")) else 64)


@each_kernel
@pytest.mark.parametrize("shape", [(70,), (2, 3, 5), (0, 5), (0, 70), (2, 0, SPLIT)], ids=str)
def test_leading_dimensions_and_no_rows(machine, kernel, shape):
    CHECKS[kernel](machine, mixed(shape, torch.float32))


def test_nothing_to_return(machine):
    check_sort(machine, torch.zeros(3, 0))
    for n in 0, 5, 500:
        check_topk(machine, torch.zeros(3, n), k=0)


@pytest.mark.parametrize(
    ("kernel", "n", "scalars"),
    [
        ("topk", 5, [6]),
        ("topk", 99, [100]),
        ("topk", 99, [-1]),
        ("kthvalue", 5, [0]),
        ("kthvalue", 99, [100]),
        ("mode", 0, []),
    ],
)
def test_k_out_of_range_and_mode_of_nothing(machine, kernel, n, scalars):
    with pytest.raises(ValueError, match=r"does not hold|negative size"):
        machine.call(kernel, torch.zeros(2, n), *scalars)


@each_kernel
@pytest.mark.parametrize("n", [pytest.param(33, marks=gpu_only), 129])
def test_more_rows_than_the_grid_has_room_for(machine, kernel, n):
    rows = 1025 * machine.multiprocessors * (256 // n)
    x = torch.zeros(rows, n, dtype=torch.bfloat16)  # constant rows are quick to simulate
    x[:3], x[-3:] = torch.randint(9, (2, 3, n))
    CHECKS[kernel](machine, x, **({"k": 1} if kernel in ("topk", "kthvalue") else {}))


@gpu_only
@each_kernel
@pytest.mark.parametrize("shape", [(1, 3_000_001), (140, 20_001)], ids=str)
def test_blocks_that_run_at_once(machine, kernel, shape):
    for dtype in torch.bfloat16, torch.int64:
        CHECKS[kernel](machine, mixed(shape, dtype))


@gpu_only
@pytest.mark.parametrize("n", [50, 5000, 2**30 + 1], ids=str)
def test_more_than_2_to_the_31_elements(machine, n):
    x = torch.zeros(2**31 // n + 1, n, dtype=torch.bfloat16, device=machine.device)
    x[-1, -2], x[-1, 1] = -2, -1
    library = machine.library
    assert library.sort(x)[1][-1, [0, 1, 2, -1]].tolist() == [n - 2, 1, 0, n - 1]
    assert library.topk(x, 3, False)[1][-1].tolist() == [n - 2, 1, 0]
    assert library.kthvalue(x, n - 1)[1][-1] == n - 3
    assert (library.mode(x)[1] == n - 1).all()

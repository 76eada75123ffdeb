"""The kernels that sort indices and sum runs of equal ones, against torch in f64."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, assert_rounded, each_float, misaligned

SUMS = ("index_put_add", "embedding_backward", "coalesce")
KERNELS = (*SUMS, "embedding_renorm")
EXTREME_INDICES = [-(2**63), -(2**32), 2**32, 2**32 + 1, 2**63 - 1]

each_sum = pytest.mark.parametrize("kernel", SUMS)


def check_index_put_add(machine, indices, values, rows):
    dst = torch.randn(rows, values.shape[1]).to(values.dtype)
    valid = (indices >= -rows) & (indices < rows)
    expected, terms = (
        size(dst.double()).index_put_((indices[valid],), size(values[valid].double()), True)
        for size in (torch.clone, torch.abs)
    )
    machine.index_put_add(dst, indices, values)
    assert_rounded(dst, expected, values.dtype, terms, error=1e-6)
    return dst


def check_embedding_backward(machine, indices, dy, rows, padding_idx=-1, scale_by_freq=False):
    weight = torch.zeros(rows, dy.shape[-1], dtype=torch.float64, requires_grad=True)
    valid = (indices >= 0) & (indices < rows)
    padding = None if padding_idx == -1 else padding_idx
    y = F.embedding(indices[valid], weight, padding, scale_grad_by_freq=scale_by_freq)
    (expected,), (terms,) = (
        torch.autograd.grad(y, weight, one[valid].double(), retain_graph=True)
        for one in (dy, dy.abs())
    )
    dweight = machine.embedding_backward(dy, indices, rows, padding_idx, scale_by_freq)
    assert_rounded(dweight, expected, dy.dtype, terms, error=1e-6)
    return dweight


def check_coalesce(machine, indices, values, sizes):
    indices, sizes = torch.atleast_2d(indices), torch.tensor(sizes, dtype=torch.int64).view(-1)
    valid = ((indices >= 0) & (indices < sizes[:, None])).all(0)
    shape = (*sizes.tolist(), values.shape[1])
    expected, terms = (
        torch.sparse_coo_tensor(
            indices[:, valid], one[valid].double(), shape, check_invariants=True
        ).coalesce()
        for one in (values, values.abs())
    )
    out_indices, out_values, count = machine.coalesce(indices, values, sizes)
    assert torch.equal(out_indices[:, :count], expected.indices())
    assert_rounded(out_values[:count], expected.values(), values.dtype, terms.values(), error=1e-6)
    assert not out_indices[:, count:].any()
    assert not out_values[count:].any()
    return out_values


def check(machine, kernel, indices, values, rows):
    return globals()[f"check_{kernel}"](machine, indices, values, rows)


def shuffled_runs(lengths):
    indices = torch.repeat_interleave(torch.tensor(lengths))
    return indices[torch.randperm(len(indices))]


@each_sum
def test_every_variant(machine, kernel):
    shapes = [(70, d) for d in (*LENGTHS, 8, 64, 136)] + [(n, 8) for n in (*LENGTHS, 4097)]
    with machine.reaching_every_variant(kernel):
        for (n, d), dtype in zip(shapes, itertools.cycle(FLOATS)):
            check(machine, kernel, torch.randint(40, (n,)), torch.randn(n, d).to(dtype), 41)
        for dtype in FLOATS:
            check(machine, kernel, torch.randint(600, (1100,)), torch.randn(1100, 8).to(dtype), 600)


@each_sum
def test_runs_of_every_length_at_every_offset(machine, kernel):
    indices = shuffled_runs([*range(1, 100), 1023, 1024, 1025, 1, 2049, 32, 64, 33])
    check(machine, kernel, indices, 1 + torch.randn(len(indices), 4), 110)


@each_sum
@pytest.mark.parametrize("n", [32, 33, 1024, 1025, 32_769])
def test_all_indices_equal(machine, kernel, n):
    check(machine, kernel, torch.full((n,), 3), (1 + torch.randn(n, 8)).bfloat16(), 5)


@each_sum
def test_indices_out_of_range_are_skipped(machine, kernel):
    for rows in 256, 70_000:
        edges = [-rows - 1, -rows, -1, 0, rows - 1, rows]
        indices = torch.tensor([*edges, *EXTREME_INDICES] * 20)
        check(machine, kernel, indices, torch.randn(len(indices), 3), rows)


@each_sum
@pytest.mark.parametrize(("n", "d", "rows"), [(0, 8, 5), (9, 0, 5), (9, 8, 0)])
def test_empty_tensors(machine, kernel, n, d, rows):
    check(machine, kernel, torch.randint(5, (n,)), torch.randn(n, d), rows)


@each_sum
def test_misaligned_values(machine, kernel):
    check(machine, kernel, torch.randint(9, (300,)), misaligned(torch.randn(300, 16).half()), 9)


def test_misaligned_destination(machine):
    dst = misaligned(torch.zeros(2, 16))
    machine.index_put_add(dst, torch.tensor([1, 1]), torch.ones(2, 16))
    assert dst.tolist() == [[0] * 16, [2] * 16]


@each_sum
def test_nan_and_infinity_stay_in_their_run(machine, kernel):
    indices, values = torch.repeat_interleave(torch.tensor([2, 90, 3, 90])), torch.randn(185, 4)
    values[0, 0], values[2, 1], values[91, 2] = math.nan, math.inf, math.nan
    assert (~check(machine, kernel, indices, values, 4).isfinite()).sum() == 3


@each_sum
def test_a_call_repeats_its_bits(machine, kernel):
    n = 500 * machine.multiprocessors
    indices, values = (torch.rand(n) ** 6 * 500).long(), torch.randn(n, 4)
    results = []
    for _ in range(2):
        torch.manual_seed(0)
        results.append(check(machine, kernel, indices, values, 500))
    assert torch.equal(*results)


def test_more_tiles_than_the_grid_has_room_for(machine):
    d = 64 * 17 * machine.multiprocessors
    check_index_put_add(machine, torch.randint(3, (5,)), torch.randn(5, d), 3)


@pytest.mark.parametrize("padding_idx", [-1, 0, 6])
@pytest.mark.parametrize("scale_by_freq", [False, True])
def test_padding_and_frequency(machine, padding_idx, scale_by_freq):
    indices = shuffled_runs([40, 1, 0, 2100, 7, 65, 87]).view(4, 25, 23)
    dy = 1 + torch.randn(4, 25, 23, 4)
    check_embedding_backward(machine, indices, dy, 7, padding_idx, scale_by_freq)


@pytest.mark.parametrize(("rows", "padding_idx"), [(4, -2), (4, 4), (-1, -1)])
def test_embedding_backward_refuses_bad_scalars(machine, rows, padding_idx):
    with pytest.raises(ValueError, match=r"padding_idx|negative"):
        machine.embedding_backward(torch.ones(1, 1), torch.tensor([0]), rows, padding_idx)


@pytest.mark.parametrize("sizes", [(), (7, 1, 9), (2**30, 3, 2**30)], ids=str)
def test_coalesce_orders_by_row_major_position(machine, sizes):
    bounds = torch.tensor(sizes, dtype=torch.int64)[:, None]
    pool = torch.randint(2**62, (len(sizes), 200)) % (bounds + 1)
    check_coalesce(machine, pool[:, torch.randint(200, (500,))], torch.randn(500, 1), sizes)


def test_coalesce_keeps_sums_of_zero(machine):
    indices, values = torch.tensor([[4, 2, 4]]), torch.tensor([[1.0], [0.0], [-1.0]])
    out_indices, _, count = machine.coalesce(indices, values, torch.tensor([5]))
    assert (out_indices.tolist(), count) == ([[2, 4, 0]], 2)


def test_coalesce_several_rounds_in_a_span(machine):
    nnz = 8200 * machine.multiprocessors
    check_coalesce(machine, torch.randint(200, (2, nnz)), torch.randn(nnz, 1), (200, 200))


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
def test_more_than_2_to_the_31_elements(machine):
    n = 2**21 + 100
    indices = torch.arange(n, device=machine.device).clamp(max=n - 64)
    dy = torch.ones(n, 1024, dtype=torch.bfloat16, device=machine.device)
    dy[-1] = 2
    dweight = machine.library.embedding_backward(dy, indices, n - 63)
    assert (dweight[-1] == 65).all()
    assert (dweight[:-1] == 1).all()


def embed_and_differentiate(function, weight, indices, dy):
    """The result, the table after it, and the table's gradient."""
    weight = weight.clone().requires_grad_()
    y = function(indices, weight)
    return [one.detach().cpu() for one in (y, weight, *torch.autograd.grad(y, weight, dy))]


def assert_embeds_like_torch(machine, function, dtype, options, transposed=False):
    weight = (torch.randn(12, 16) * torch.rand(12, 1)).to(dtype)
    weight = weight.T.contiguous().T if transposed else weight
    indices, dy = torch.randint(11, (9, 5)).T, torch.randn(16, 9, 5).to(dtype).permute(2, 1, 0)
    indices[0, 0] = 11
    expected = embed_and_differentiate(
        lambda *args: F.embedding(*args, **options), weight.double(), indices, dy.double()
    )
    on_device = (one.to(machine.device) for one in (weight, indices.int(), dy))
    actual = embed_and_differentiate(lambda *args: function(*args, **options), *on_device)
    for ours, theirs in zip(actual, expected, strict=True):
        assert_rounded(ours, theirs, dtype, terms=1)


EVERY_OPTION = {"padding_idx": -1, "max_norm": 2.5, "norm_type": 3.0, "scale_grad_by_freq": True}


@each_float
@pytest.mark.parametrize("options", [{}, EVERY_OPTION], ids=["plain", "every option"])
@pytest.mark.parametrize("transposed", [False, True])
def test_embedding(machine, dtype, options, transposed):
    assert_embeds_like_torch(machine, machine.library.torch.embedding, dtype, options, transposed)


def test_embedding_compiles(machine):
    compiled = torch.compile(machine.library.torch.embedding, backend="aot_eager", fullgraph=True)
    assert_embeds_like_torch(machine, compiled, torch.float32, EVERY_OPTION)


def test_embedding_refuses_bad_arguments(machine):
    embedding, weight = machine.library.torch.embedding, torch.ones(3, 2, device=machine.device)
    with pytest.raises(TypeError, match="int32 or int64"):
        embedding(weight, weight)
    with pytest.raises(ValueError, match="3 rows"):
        embedding(weight.long(), weight, padding_idx=-4)


@pytest.mark.parametrize("options", [EVERY_OPTION, {"sparse": True}], ids=["dense", "sparse"])
def test_embedding_module(machine, options):
    theirs = torch.nn.Embedding(12, 16, **options)
    ours = machine.library.torch.Embedding(12, 16, **options, device=machine.device)
    ours.load_state_dict(theirs.state_dict())
    indices = torch.randint(12, (40,))
    theirs(indices).square().sum().backward()
    ours(indices.to(machine.device)).square().sum().backward()
    torch.testing.assert_close(ours.weight.cpu(), theirs.weight)
    torch.testing.assert_close(ours.weight.grad.cpu(), theirs.weight.grad)

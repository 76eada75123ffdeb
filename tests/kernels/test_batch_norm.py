"""Batch norm's kernels, against torch in f64.

Tensors are made as [n, c, s]. A `Layout` turns them for the kernels that take the channels last.
"""

import itertools
import math
from dataclasses import dataclass

import pytest
import torch
from batch_norm_kernels import FUSED, KERNELS, STAGES  # noqa: F401
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, assert_rounded, misaligned
from torch.nn import functional as F

EPS = 1e-5
AXES = 0, 2

# One channel, odd channels, planes of one element and odd ones, and parts with and without vectors.
SHAPES = [
    (1, 8, 1),
    (3, 5, 7),
    (8, 3, 49),
    (4, 12, 10),
    (2, 136, 24),
    (4, 300, 8),
    (8, 1, 4101),
    (3, 1, 3001),
]


@dataclass
class Layout:
    machine: object
    suffix: str

    def name(self, stage):
        return f"batch_norm_{stage}{self.suffix}"

    def turn(self, tensor):
        """To this layout, or back."""
        turns = self.suffix and isinstance(tensor, torch.Tensor) and tensor.dim() == 3
        return tensor.transpose(1, 2).contiguous() if turns else tensor

    def __call__(self, stage, *args):
        return self.turn(self.machine.call(self.name(stage), *map(self.turn, args)))


@pytest.fixture(params=["", "_nhwc"], ids=["nchw", "nhwc"])
def layout(request, machine):
    return Layout(machine, request.param)


def activations(shape, dtype=torch.float32):
    """Each channel has a mean and a deviation of its own."""
    c = shape[1]
    return (torch.randn(shape) * (torch.rand(c, 1) + 0.5) + 2 * torch.randn(c, 1)).to(dtype)


def spread(values):
    return values.double()[:, None]


def assert_statistics(x, mean, var):
    expected_var, expected_mean = torch.var_mean(x.double(), AXES, correction=0)
    assert_rounded(mean, expected_mean, torch.float32, x.double().abs().mean(AXES), 1e-6)
    assert_rounded(var, expected_var, torch.float32, error=1e-4)


def oracle(x, weight, bias, g):
    """Batch norm in f64, and the gradients of x, the weight and the bias."""
    leaves = [tensor.double().requires_grad_() for tensor in (x, weight, bias)]
    y = torch.native_batch_norm(*leaves, None, None, True, 0, EPS)[0]
    return y.detach(), *torch.autograd.grad(y, leaves, g.double())


def assert_gradients(actual, expected, g):
    dx, dweight, dbias = actual
    assert_rounded(dx, expected[0], g.dtype, expected[0].abs().max() + 1)
    terms = g.double().abs().sum(AXES)
    assert_rounded(dweight, expected[1], torch.float32, terms)
    assert_rounded(dbias, expected[2], torch.float32, terms)


def check_stages(layout, shape, dtype):
    x, g, z = (activations(shape, dtype) for _ in range(3))
    weight, bias = torch.randn(2, shape[1])
    expected_y, *expected = oracle(x, weight, bias, g)

    mean, var = layout("stats", x)
    assert_statistics(x, mean, var)
    rstd = (var + EPS).rsqrt()
    y = layout("apply", x, mean, rstd, weight, bias, z, True)
    assert_rounded(y, (expected_y + z).relu(), dtype, expected_y.abs() + 10)
    sum_g, sum_gx, dweight, dbias = layout("backward_reduce", g, x, mean, rstd)
    dx = layout("backward", g, x, mean, rstd, weight, sum_g, sum_gx, x.numel() // shape[1])
    assert_gradients((dx, dweight, dbias), expected, g)


def check_fused(machine, shape, dtype, adds=True, relu=True):
    turn = Layout(machine, "_nhwc").turn
    x, dy, z = (activations(shape, dtype) for _ in range(3))
    weight, bias = torch.randn(2, shape[1])
    y, mean, rstd = machine.batch_norm_nhwc(
        turn(x), weight, bias, turn(z) if adds else None, relu=relu
    )
    dz = turn(dy) * math.nan if adds else None
    dx, dweight, dbias, _ = machine.batch_norm_nhwc_backward(
        turn(dy), turn(x), mean, rstd, weight, y if relu else None, dz=dz
    )

    g = dy * (turn(y) > 0) if relu else dy
    normalised, *expected = oracle(x, weight, bias, g)
    summed = normalised + z if adds else normalised
    assert_rounded(turn(y), summed.relu() if relu else summed, dtype, normalised.abs() + 10)
    expected_var, expected_mean = torch.var_mean(x.double(), AXES, correction=0)
    assert_rounded(mean, expected_mean, torch.float32, expected_mean.abs() + 1)
    assert_rounded(rstd, (expected_var + EPS).rsqrt(), torch.float32)
    assert_gradients((turn(dx), dweight, dbias), expected, g)
    assert not adds or torch.equal(turn(dz), g)


def test_every_variant_of_the_stages(machine, layout):
    with machine.reaching_every_variant(*map(layout.name, STAGES)):
        for shape, dtype in itertools.product(SHAPES, FLOATS):
            check_stages(layout, shape, dtype)


def test_every_variant_of_the_fused_kernels(machine):
    with machine.reaching_every_variant(*FUSED):
        for shape, dtype in itertools.product(SHAPES, FLOATS):
            check_fused(machine, shape, dtype)


@pytest.mark.parametrize(("adds", "relu"), [(False, False), (False, True), (True, False)])
def test_fused_without_the_addition_or_the_relu(machine, adds, relu):
    check_fused(machine, (4, 24, 300), torch.bfloat16, adds, relu)


def test_lengths_around_the_warp_sizes(layout):
    for length in LENGTHS:
        check_stages(layout, (1, 8, length), torch.bfloat16)
        check_stages(layout, (length, 2, 9), torch.float32)
    for channels in LENGTHS[:7]:
        check_stages(layout, (1, channels, 9), torch.float16)


def test_many_turns_for_each_block(machine, layout):
    check_stages(layout, (2 * machine.multiprocessors, 72, 1001), torch.bfloat16)


@pytest.mark.parametrize("shape", [(16, 8, 1000), (5, 3, 2001), (64, 4, 49)], ids=str)
def test_a_large_mean_does_not_spoil_the_variance(layout, shape):
    x = 1000 + torch.randn(shape)
    assert_statistics(x, *layout("stats", x))


def test_a_constant_channel_has_no_variance(layout):
    mean, var = layout("stats", torch.full((24, 3, 333), 1000.1))
    assert (mean == torch.tensor(1000.1)).all()
    assert (var == 0).all()


def test_a_nan_stays_in_its_channel(layout):
    x = activations((8, 3, 49), torch.bfloat16)  # vectors reach across the ends of planes
    x[:, 1] = math.nan
    mean, var = layout("stats", x)
    y = layout("apply", x, mean, var, None, None, None, True)
    sums = layout("backward_reduce", x, x, mean, var)
    for result in mean, var, *sums, *y.transpose(1, 2).flatten(0, 1):
        assert result.isnan().tolist() == [False, True, False]


def test_absent_weight_bias_and_z(layout):
    x, g = activations((4, 6, 10)), activations((4, 6, 10))
    mean, rstd, sum_g, sum_gx = torch.rand(4, 6)
    centred = x - spread(mean)
    assert_rounded(layout("apply", x, mean, rstd), centred * spread(rstd), torch.float32)
    dx = layout("backward", g, x, mean, rstd, None, sum_g, sum_gx, 7)
    expected = spread(rstd) * (g - spread(sum_g) / 7 - centred * spread(rstd**2 * sum_gx) / 7)
    assert_rounded(dx, expected, torch.float32, expected.abs() + 1)


def calls_of_every_kernel(shape):
    """Each kernel's name, arguments, large outputs, and the inputs that the first may replace."""
    a, b, c = (activations(shape, torch.bfloat16) for _ in range(3))
    for suffix in "", "_nhwc":
        p, q = torch.rand(2, shape[-1] if suffix else shape[1])
        yield f"batch_norm_stats{suffix}", [a], [], []
        yield f"batch_norm_apply{suffix}", [a, p, q, p, q, b], ["y"], [0, 5]
        yield f"batch_norm_backward_reduce{suffix}", [a, b, p, q], [], []
        yield f"batch_norm_backward{suffix}", [a, b, p, q, p, p, q, 99], ["dx"], [0, 1]
    yield "batch_norm_nhwc", [a, p, q, b], ["y"], [0, 3]
    yield "batch_norm_nhwc_backward", [a, b, p, q, p, c], ["dx", "dz"], [0]


def results_of(machine, kernel, args, outputs):
    results = machine.call(kernel, *args, **outputs)
    return results if isinstance(results, tuple) else (results,)


def test_any_tensor_may_be_misaligned(machine):
    for kernel, args, names, _ in calls_of_every_kernel((3, 8, 16)):
        tensors = {i: t for i, t in enumerate(args) if torch.is_tensor(t) and t.dim() == 3}
        outputs = {name: torch.empty_like(args[0]) for name in names}
        expected = [t.clone() for t in results_of(machine, kernel, args, outputs)]
        for moved, tensor in (tensors | outputs).items():
            passed = [misaligned(tensor) if i == moved else arg for i, arg in enumerate(args)]
            into = {name: misaligned(args[0] * math.nan, int(name == moved)) for name in names}
            actual = results_of(machine, kernel, passed, into)
            torch.testing.assert_close(actual, expected, rtol=2**-7, atol=1e-3)


def test_calls_repeat_their_bits_in_place_too(machine):
    for kernel, args, names, replaceable in calls_of_every_kernel((40, 24, 40)):
        outputs = {name: torch.empty_like(args[0]) for name in names}
        expected = [t.clone() for t in results_of(machine, kernel, args, outputs)]
        for name, index in [(None, None), *itertools.product(names, replaceable)]:
            copies = [arg.clone() if torch.is_tensor(arg) else arg for arg in args]
            into = outputs | ({name: copies[index]} if name else {})
            assert all(map(torch.equal, results_of(machine, kernel, copies, into), expected))


@pytest.mark.parametrize("shape", [(0, 8, 16), (0, 33, 16), (4, 8, 0), (4, 0, 16)], ids=str)
def test_empty_tensors(layout, shape):
    x, ones = torch.empty(shape), torch.ones(shape[1])
    for result in *layout("stats", x), *layout("backward_reduce", x, x, ones, ones):
        assert torch.equal(result, 0 * ones)
    assert layout("apply", x, ones, ones).shape == shape
    assert layout("backward", x, x, ones, ones, ones, ones, ones, 5).shape == shape


@pytest.mark.parametrize("pixels", [(2,), (3, 5, 4), (3000,)], ids=str)
def test_running_statistics(machine, pixels):
    x, (weight, bias, *running) = torch.randn(*pixels, 16) + 3, torch.rand(4, 16)
    expected = [tensor.double() for tensor in running]
    F.batch_norm(x.double().view(-1, 16), *expected, training=True, momentum=0.25)
    machine.batch_norm_nhwc(x, weight, bias, None, running[0], None, 0.25)
    machine.batch_norm_nhwc(x, weight, bias, None, None, running[1], 0.25)
    for actual, wanted in zip(running, expected, strict=True):
        assert_rounded(actual, wanted, torch.float32)


@pytest.mark.parametrize(("pixels", "mean", "var"), [(0, 1, 1), (1, 2, 0.5)])
def test_running_statistics_of_no_pixel_and_of_one(machine, pixels, mean, var):
    x, (weight, *running) = torch.full((pixels, 4), 3.0), torch.ones(3, 4)
    y, *saved = machine.batch_norm_nhwc(x, weight, weight, None, *running, 0.5)
    assert [tensor.tolist() for tensor in running] == [[mean] * 4, [var] * 4]
    assert (y == 1).all()
    dx, dweight, dbias, _ = machine.batch_norm_nhwc_backward(x, x, *saved, weight)
    assert (dx == 0).all()
    assert (dweight.tolist(), dbias.tolist()) == ([0] * 4, [3 * pixels] * 4)


@pytest.mark.parametrize(("ranks", "channels"), [(1, 5), (3, 130), (8, 64), (33, 7), (700, 3)])
def test_merge(machine, ranks, channels):
    counts = torch.randint(0, 6, (ranks,), dtype=torch.int32)
    counts[0], counts[-1] = 0, 9
    joined = 100 + torch.randn(counts.sum(), channels, dtype=torch.float64)
    means, variances = torch.full((2, ranks, channels), math.nan)  # as empty ranks leave them
    for rank, shard in enumerate(joined.split(counts.tolist())):
        if len(shard):
            variances[rank], means[rank] = torch.var_mean(shard, 0, correction=0)
    with machine.reaching_every_variant("batch_norm_merge"):
        mean, var, rstd = machine.batch_norm_merge(means, variances, counts, 0.25)
    assert_rounded(mean, joined.mean(0), torch.float32, error=1e-6)
    assert_rounded(var, joined.var(0), torch.float32, error=1e-4)
    assert_rounded(rstd, (joined.var(0, correction=0) + 0.25).rsqrt(), torch.float32, error=1e-4)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([], [0, 0, 2]),
        ([0, -1], [0, 0, 2]),
        ([0, 1], [2, 2, 2 / 3]),
        ([2**31 - 1] * 3, [2, 2, 2 / 3]),
    ],
)
def test_merge_of_extreme_counts(machine, counts, expected):
    twos = torch.full((len(counts), 1), 2.0)
    merged = machine.batch_norm_merge(twos, twos, torch.tensor(counts, dtype=torch.int32), 0.25)
    assert torch.cat(merged).tolist() == pytest.approx(expected)


def test_bad_scalars_are_refused(machine):
    x, ones = torch.ones(2, 4), torch.ones(4)
    for bad in {"eps": -1.0}, {"momentum": 1.5}:
        with pytest.raises(ValueError, match=next(iter(bad))):
            machine.batch_norm_nhwc(x, ones, ones, **bad)
    with pytest.raises(ValueError, match="eps"):
        machine.batch_norm_merge(x, x, torch.ones(2, dtype=torch.int32), -1.0)
    with pytest.raises(ValueError, match="N > 0"):
        machine.batch_norm_backward_nhwc(x, x, ones, ones, None, ones, ones, 0)


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize("shape", [(1, 1, 2**31 + 2**20), (1025, 2049, 1023)], ids=str)
def test_more_than_2_to_the_31_elements(machine, layout, shape):
    n, c, s = shape
    x = torch.zeros((n, s, c) if layout.suffix else shape, dtype=torch.bfloat16, device="cuda")
    x.view(-1)[-1] = 2**20
    mean, var = getattr(machine.library, layout.name("stats"))(x)
    assert not mean[:-1].any()
    assert (mean[-1].item(), var[-1].item()) == pytest.approx((2**20 / n / s, 2**40 / n / s), 1e-4)
    apply = getattr(machine.library, layout.name("apply"))
    y = apply(x, torch.ones_like(mean), 2 * torch.ones_like(mean), y=x).view(-1)
    assert y[-1] == 2**21
    assert (y[:-1] == -2).all()

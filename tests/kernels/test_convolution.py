"""Depthwise convolution, against torch in f64."""

import itertools
import math

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, assert_rounded, misaligned
from torch.nn import functional

KERNELS = ("depthwise_conv2d", "depthwise_conv2d_backward")
SLIDING = list(itertools.product([3, 5, 7], [1, 2]))  # sizes of filter, and strides

each_sliding = pytest.mark.parametrize(("size", "stride"), SLIDING)


def oracle(x, weight, bias, dy, geometry):
    """y, dx, dweight and dbias."""
    x, weight, bias = (tensor.detach().double().requires_grad_() for tensor in (x, weight, bias))
    y = functional.conv2d(x, weight[:, None], bias, *geometry, groups=x.shape[1])
    return y, *torch.autograd.grad(y, (x, weight, bias), dy.double())


def check(machine, shape, taps, stride=(1, 1), padding=(0, 0), dilation=(1, 1), **options):
    """Runs both kernels. The options are `dtype`, `multiplier`, and `place` for each tensor."""
    dtype, place = options.get("dtype", torch.float32), options.get("place", lambda tensor: tensor)
    filters = shape[1] * options.get("multiplier", 1)
    geometry, scalars = (stride, padding, dilation), (*stride, *padding, *dilation)

    def random(*shape):
        return place(torch.randn(shape).to(dtype))

    x, weight, bias = random(*shape), random(filters, *taps), random(filters)
    y = machine.depthwise_conv2d(x, weight, bias, *scalars)
    dy = random(*y.shape)
    gradients = machine.depthwise_conv2d_backward(dy, x, weight, *scalars)
    tensors = x, weight, bias, dy
    exact, terms = oracle(*tensors, geometry), oracle(*map(torch.abs, tensors), geometry)
    for actual, expected, size in zip((y, *gradients), exact, terms, strict=True):
        assert_rounded(actual, expected, dtype, size, error=2e-6)


def test_every_variant(machine):
    with machine.reaching_every_variant(*KERNELS):
        for dtype, (size, stride) in itertools.product(FLOATS, [*SLIDING, (4, 1)]):
            for shape in (2, 3, 19, 24), (3, 2, 14, 7):
                geometry = (size, size), (stride, stride), (size // 2, size // 2)
                check(machine, shape, *geometry, dtype=dtype)


@each_sliding
def test_any_padding(machine, size, stride):
    for padding, width in itertools.product([0, 1, 2, 5, 9], [8, 9, 10, 11]):
        shape = (1, 2, 18 - width, width)
        check(machine, shape, (size, size), (stride, stride), (padding * 2 % 7, padding))


@each_sliding
def test_images_no_larger_than_the_filter(machine, size, stride):
    for shape in (1, 1, 1, 1), (2, 3, 1, 4), (2, 3, 2, 1):
        check(machine, shape, (size, size), (stride, stride), (size // 2, size // 2))
    check(machine, (2, 3, size, size), (size, size), (stride, stride))


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (5, 2), (2, 1)])
def test_long_strips_and_several_parts(machine, size, stride):
    shape = (4, machine.multiprocessors // 2, 150, 132)
    check(machine, shape, (size, size), (stride, stride), (1, size // 2))


@pytest.mark.parametrize("stride", [1, 2])
def test_small_planes_pass_through_shared_memory(machine, stride):
    x, weight, scalars = torch.empty(71, 2, 9, 13), torch.empty(2, 3, 3), (stride, stride, 1, 1)
    dy = machine.depthwise_conv2d(x, weight, None, *scalars)
    for kernel, tensors in zip(KERNELS, [(x, weight, None), (dy, x, weight)], strict=True):
        launch = machine.plan(kernel, *tensors, *scalars).launches[0]
        assert launch.shared_bytes > 0
        assert launch.grid[0] > 2
    check(machine, x.shape, (3, 3), (stride, stride), (1, 1))


@pytest.mark.parametrize(
    ("taps", "stride", "padding", "dilation"),
    [
        ((1, 1), (1, 1), (0, 0), (1, 1)),
        ((1, 4), (1, 1), (0, 3), (1, 1)),
        ((3, 3), (1, 2), (1, 1), (1, 1)),
        ((3, 3), (1, 1), (2, 3), (2, 3)),
        ((3, 5), (2, 2), (4, 0), (2, 1)),
        ((2, 2), (3, 5), (1, 0), (1, 2)),
        ((9, 9), (1, 1), (4, 4), (1, 1)),
    ],
    ids=str,
)
def test_each_axis_has_its_own_geometry(machine, taps, stride, padding, dilation):
    check(machine, (2, 3, 11, 18), taps, stride, padding, dilation)


@pytest.mark.parametrize("taps", [(3, 3), (2, 3)], ids=str)
def test_several_filters_for_each_channel(machine, taps):
    check(machine, (2, 3, 9, 12), taps, (2, 2), (1, 1), multiplier=4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["f32", "bf16"])
@pytest.mark.parametrize("stride", [1, 2])
def test_misaligned_tensors(machine, dtype, stride):
    check(machine, (2, 2, 8, 16), (3, 3), (stride, stride), (1, 1), dtype=dtype, place=misaligned)
    x, weight = torch.randn(2, 2, 8, 16).to(dtype), torch.randn(2, 3, 3).to(dtype)
    scalars = stride, stride, 1, 1
    y = machine.depthwise_conv2d(x, weight, None, *scalars)
    assert machine.depthwise_conv2d(x, weight, None, *scalars, y=misaligned(y * 0)).equal(y)
    dx = machine.depthwise_conv2d_backward(y, x, weight, *scalars)[0]
    assert machine.depthwise_conv2d_backward(y, x, weight, *scalars, dx=misaligned(x))[0].equal(dx)


@pytest.mark.parametrize(("size", "stride"), [*SLIDING, (4, 1)])
def test_nan_reaches_only_what_depends_on_it(machine, size, stride):
    geometry, scalars = (stride, size // 2), (stride, stride, size // 2, size // 2)
    x, weight, bias = torch.randn(1, 3, 20, 20), torch.randn(3, size, size), torch.zeros(3)
    x[0, 0, 0, 19] = math.nan
    y = machine.depthwise_conv2d(x, weight, None, *scalars)
    dy = torch.randn_like(y)
    dy[0, 1, 4, 4] = math.nan
    dx, dweight, dbias = machine.depthwise_conv2d_backward(dy, x, weight, *scalars)
    exact_y, exact_dx, _, _ = oracle(x, weight, bias, dy, geometry)
    assert y.isnan().equal(exact_y.isnan())
    assert dx.isnan().equal(exact_dx.isnan())
    assert dweight.isnan().any(dim=(1, 2)).tolist() == [True, True, False]
    assert dbias.isnan().tolist() == [False, True, False]


@pytest.mark.parametrize("size", [2, 3])
def test_empty_tensors(machine, size):
    check(machine, (0, 2, 5, 5), (size, size))
    x, weight, bias = torch.empty(1, 1, 0, 4), torch.ones(1, size, size), torch.ones(1)
    y = machine.depthwise_conv2d(x, weight, bias, padding_h=2)  # of nothing but padding
    assert y.equal(torch.ones(1, 1, 5 - size, 5 - size))
    _, dweight, dbias = machine.depthwise_conv2d_backward(y, x, weight, padding_h=2)
    assert (dweight.count_nonzero(), dbias) == (0, y.numel())
    x, weight = torch.empty(2, 0, 5, 5), torch.empty(0, size, size)
    y = machine.depthwise_conv2d(x, weight)
    assert y.shape == (2, 0, 6 - size, 6 - size)
    assert machine.depthwise_conv2d_backward(y, x, weight)[0].shape == x.shape


@pytest.mark.parametrize(
    ("filters", "scalars", "rule"),
    [
        (3, {}, "cm == c"),
        (2, {"stride_w": 0}, "stride_w"),
        (2, {"dilation_h": 0}, "dilation_h"),
        (2, {"padding_h": -1}, "padding_h"),
        (2, {"dilation_w": 3}, "reach_w"),
    ],
)
def test_impossible_geometry_is_refused(machine, filters, scalars, rule):
    with pytest.raises(ValueError, match=rule):
        machine.depthwise_conv2d(torch.ones(1, 2, 6, 6), torch.ones(filters, 3, 3), **scalars)


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("shape", [(2**10 + 1, 2**9, 64, 64), (1, 1, 2**16 + 8, 2**15)], ids=str)
def test_more_than_2_to_the_31_elements(machine, size, shape):
    x = torch.zeros(shape, dtype=torch.bfloat16, device=machine.device)
    weight = torch.randint(-2, 3, (shape[1], size, size)).to(x)
    corner = (slice(-1, None), slice(-1, None), slice(-16, None), slice(-16, None))
    x[-1, -1, -8:, -8:] = torch.randint(-1, 2, (8, 8))
    y = machine.library.depthwise_conv2d(x, weight)
    dx, dweight, dbias = machine.library.depthwise_conv2d_backward(y, x, weight)
    dy = y[-1:, -1:, size - 17 :, size - 17 :]
    small = [tensor.cpu() for tensor in (x[corner], weight[-1:], torch.zeros(1), dy)]
    results = dy, dx[corner], dweight[-1:], dbias[-1:]
    for actual, expected in zip(results, oracle(*small, ()), strict=True):
        assert_rounded(actual.cpu(), expected, x.dtype, error=0)


def assert_same_gradients(ours, theirs, x):
    """Compares two modules, or a compiled one, on an input that is not contiguous."""
    results = []
    for module in ours, theirs:
        leaf = x.to(next(module.parameters())).detach().requires_grad_()
        y = module(leaf.mT)
        results.append([y, *torch.autograd.grad(y.mT.sin().sum(), [leaf, *module.parameters()])])
    for actual, expected in zip(*results, strict=True):
        torch.testing.assert_close(actual.cpu(), expected.float(), rtol=1e-4, atol=1e-4)


def both_modules(machine, **options):
    theirs = torch.nn.Conv2d(3, 6, groups=3, dtype=torch.float64, **options)
    ours = machine.library.torch.DepthwiseConv2d(3, 6, device=machine.device, **options)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    "options",
    [
        {"kernel_size": 3, "padding": 1},
        {"kernel_size": (3, 2), "stride": (2, 1), "padding": (0, 2), "dilation": 2, "bias": False},
        {"kernel_size": (4, 3), "padding": "same"},
        {"kernel_size": 5, "padding": 2, "padding_mode": "reflect"},
        {"kernel_size": 3, "stride": (2,)},
    ],
    ids=["usual", "per axis", "uneven padding", "reflect", "one for both"],
)
@pytest.mark.parametrize("batch", [(2,), ()], ids=["batched", "single"])
def test_module(machine, options, batch):
    assert_same_gradients(*both_modules(machine, **options), torch.randn(*batch, 3, 9, 8))


def test_module_refuses_other_groups(machine):
    with pytest.raises(ValueError, match="groups is 2, but must be in_channels, 4"):
        machine.library.torch.DepthwiseConv2d(4, 4, 3, groups=2)


@pytest.mark.parametrize("channels", [2, 6])
def test_module_refuses_other_channels_that_divide_its_filters(machine, channels):
    ours, _ = both_modules(machine, kernel_size=3)
    with pytest.raises(ValueError, match=rf"expected \[n, 3, h, w\], not \(1, {channels}, 4, 4\)"):
        ours(torch.ones(1, channels, 4, 4, device=machine.device))


def test_module_skips_initialisation_and_infers_shapes(machine):
    ours = torch.nn.utils.skip_init(machine.library.torch.DepthwiseConv2d, 3, 6, 3, device="meta")
    assert ours(torch.empty(2, 3, 9, 8, device="meta")).shape == (2, 6, 7, 6)


def test_mixed_dtypes_are_promoted(machine):
    ours, theirs = both_modules(machine, kernel_size=3)
    x = torch.randn(2, 3, 9, 8).half()
    torch.testing.assert_close(ours(x.to(machine.device)).cpu(), theirs(x.double()).float())


@pytest.mark.parametrize("dtype", [torch.float64, torch.int64])
def test_autocast_casts_only_what_torch_would(machine, dtype):
    ours, _ = both_modules(machine, kernel_size=3)
    with torch.autocast(machine.device), pytest.raises(TypeError, match=r"has the dtype [fi]64"):
        ours(torch.ones(1, 3, 4, 4, dtype=dtype, device=machine.device))


def test_autocast(machine):
    ours, theirs = both_modules(machine, kernel_size=3)
    x = torch.randn(2, 3, 9, 8)
    with torch.autocast(machine.device, torch.bfloat16):
        y = ours(x.to(machine.device))
    torch.testing.assert_close(y.cpu(), theirs(x.double()).bfloat16(), rtol=0.02, atol=0.02)


def test_compiled(machine):
    ours, theirs = both_modules(machine, kernel_size=3, stride=2, padding=1)
    ours = torch.compile(ours, fullgraph=True, backend="aot_eager")
    assert_same_gradients(ours, theirs, torch.randn(2, 3, 9, 8))

"""RMS norm, against torch in f64."""

import itertools

import pytest
import torch
from oracles import FLOATS, assert_rounded, misaligned

KERNELS = ("rms_norm", "rms_norm_backward")
EPS = 1e-5
FLOAT8 = {False: torch.float8_e4m3fn, True: torch.float8_e4m3fnuz}

# A call with no more rows than multiprocessors has a variant of its own.
each_count = pytest.mark.parametrize("is_few", [True, False], ids=["few", "many"])


def row_count(machine, is_few):
    return 3 if is_few else machine.multiprocessors + 1


def random(*shape, dtype=torch.bfloat16):
    return (torch.randn(shape) + 0.5).to(dtype)


def normalized(h, weight):
    rstd = (h.double().square().mean(-1) + EPS).rsqrt()
    return h * rstd[..., None] * (1 if weight is None else weight.double()), rstd


def check_forward(machine, x, weight=None, residual=None, **options):
    h = x if residual is None else x + residual
    expected, expected_rstd = normalized(h, weight)
    y, summed, rstd, scale = machine.rms_norm(x, weight, residual, **options)
    assert_rounded(rstd, expected_rstd, torch.float32)
    assert torch.equal(summed, h[..., :0] if residual is None else h)
    if not options.get("fp8"):
        assert scale.shape == (*x.shape[:-1], 0)
        return assert_rounded(y, expected, x.dtype)
    info = torch.finfo(FLOAT8[options.get("fnuz", False)])
    assert y.dtype == FLOAT8[options.get("fnuz", False)]
    assert_rounded(scale, expected.abs().amax(-1, keepdim=True) / info.max, torch.float32)
    assert (y.float().abs().amax(-1) == info.max).all()
    codes = expected / scale
    assert ((y.double() - codes).abs() <= 0.0626 * codes.abs().clamp(min=info.tiny)).all()


def check_backward(machine, x, weight=None, dsummed=None):
    dy = random(*x.shape, dtype=x.dtype)
    exact = x.double().requires_grad_()
    factors = (torch.ones(x.shape[-1]) if weight is None else weight).double().requires_grad_()
    y, rstd = normalized(exact, factors)
    y.backward(dy.double())
    rstd, extra = rstd.detach(), 0 if dsummed is None else dsummed.double()
    dx, dweight = machine.rms_norm_backward(dy, x, rstd.float(), weight, dsummed)
    terms = rstd[:, None] * (dy * factors.detach()).abs().amax() * (1 + x.abs() * rstd[:, None])
    assert_rounded(dx, exact.grad + extra, x.dtype, terms + abs(extra))
    assert_rounded(dweight, factors.grad, x.dtype, (dy * rstd[:, None] * x).abs().sum(0))


def test_every_variant(machine):
    outputs = [{}, {"fp8": True}, {"fp8": True, "fnuz": True}]
    with machine.reaching_every_variant(*KERNELS):
        for dtype, cols, is_few in itertools.product(FLOATS, (40, 1027, 2056, 8200), (True, False)):
            x, residual = random(2, row_count(machine, is_few), cols, dtype=dtype)
            weight = random(cols, dtype=dtype)
            for options in outputs:
                check_forward(machine, x, weight, residual, **options)
            check_backward(machine, x, weight, residual)


@each_count
@pytest.mark.parametrize("cols", [1, 64, 257, 4096, 70_000])
def test_without_the_optional_tensors(machine, cols, is_few):
    x = random(row_count(machine, is_few), cols)
    check_forward(machine, x)
    check_forward(machine, misaligned(x)[None], fp8=True)
    check_backward(machine, misaligned(x))


@each_count
@pytest.mark.parametrize("cols", [512, 70_000])
def test_in_place(machine, cols, is_few):
    (x, residual), weight = random(2, row_count(machine, is_few), cols), random(cols)
    y, summed, *_ = machine.rms_norm(x, weight, residual)
    machine.rms_norm(x, weight, residual, y=x, summed=residual)
    assert torch.equal(x, y)
    assert torch.equal(residual, summed)


@pytest.mark.parametrize("cols", [256, 1024, 2056, 8192])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_row_has_the_same_bits_alone_as_in_a_batch(machine, cols, dtype):
    x, residual = random(2, row_count(machine, is_few=False), cols, dtype=dtype)
    weight = random(cols, dtype=dtype)
    batch, alone = (
        machine.rms_norm(x, weight, residual),
        machine.rms_norm(x[:3], weight, residual[:3]),
    )
    assert all(torch.equal(whole[:3], part) for whole, part in zip(batch, alone, strict=True))


@pytest.mark.parametrize("size", [0, 1e-40])
def test_a_row_of_nearly_nothing_has_a_usable_scale(machine, size):
    y, _, _, scale = machine.rms_norm(torch.full((2, 16), float(size)), fp8=True)
    assert (y.float() == 0).all()
    assert (scale > 0).all()


def test_empty_tensors(machine):
    assert machine.rms_norm(random(0, 8), fp8=True)[3].shape == (0, 1)
    assert_rounded(
        machine.rms_norm(random(2, 0))[2], torch.full([2], EPS).double().rsqrt(), torch.float32
    )
    assert (
        machine.rms_norm_backward(random(0, 8), random(0, 8), torch.ones(0))[1].tolist() == [0] * 8
    )


def test_fnuz_needs_fp8(machine):
    with pytest.raises(machine.library.NoVariantError, match="fp8=true fnuz=true"):
        machine.rms_norm(random(1, 8), fnuz=True)

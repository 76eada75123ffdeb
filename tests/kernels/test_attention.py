"""scaled_softmax, softmax_dropout and their backwards, against torch in f64."""

import itertools
import math

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, assert_rounded, dropout_keeps, each_float, misaligned, philox

SCALED = ("scaled_softmax", "scaled_softmax_backward")
DROPOUT = ("softmax_dropout", "softmax_dropout_backward")
KERNELS = SCALED + DROPOUT
SEED, OFFSET = 0xFEDCBA9876543210, 0x0123456789ABCDEF

# Groups of every kind, with rows of whole vectors and without. Some leave a block part empty.
SHAPES = [(2, 3, 3, keys) for keys in (*LENGTHS, 8, 128, 1000)]
SHAPES += [(2, 1, 2, keys) for keys in (3072, 20_001, 20_008)]
TOO_LONG_FOR_THE_CHIP = [(1, 1, 2, 200_003), (1, 1, 1, 200_008)]

each_layout = pytest.mark.parametrize("keys", [40, 43], ids=["whole vectors", "ragged"])


def scores(shape, dtype=torch.float32):
    return (3 * torch.randn(shape)).to(dtype)


def gradient_like(y):
    # With a mean of 0 the row's sum would be small, and an error in it could hide.
    return (torch.randn(y.shape) + 1).to(y.dtype)


def some(*shape):
    return torch.rand(shape) < 0.3


def masked_softmax(x, excluded):
    return x.masked_fill(excluded, -math.inf).softmax(-1).masked_fill(excluded, 0)


def scaled_oracle(x, mask=None, scale=1.0, causal=False):
    excluded = torch.full(x.shape[2:], causal).triu(1)
    return masked_softmax(scale * x, excluded if mask is None else excluded | mask[:, None])


def probs_oracle(x, key_mask=None, time_mask=None, bias=None):
    excluded = torch.zeros(x.shape, dtype=torch.bool)
    if key_mask is not None:
        excluded |= key_mask[:, None, None]
    if time_mask is not None:
        excluded |= time_mask
    if bias is not None:
        excluded |= bias[:, None, None] == -math.inf
        x = x + bias[:, None, None]
    return masked_softmax(x, excluded)


def assert_probabilities(actual, expected, dtype):
    assert_rounded(actual, expected, dtype)
    assert (actual[expected == 0] == 0).all()


def assert_gradient(dx, g, y):
    """`g` is the gradient of the probabilities `y`, in f64."""
    terms = y * (g.abs() + (g * y).abs().sum(-1, keepdim=True))
    assert_rounded(dx, torch._softmax_backward_data(g, y.double(), -1, g.dtype), y.dtype, terms)


def check_scaled(machine, x, mask=None, scale=1.0, causal=False):
    y = machine.scaled_softmax(x, mask, scale, causal)
    assert_probabilities(y, scaled_oracle(x.double(), mask, scale, causal), x.dtype)
    dy = gradient_like(y)
    assert_gradient(machine.scaled_softmax_backward(dy, y, scale, causal), scale * dy.double(), y)


def check_dropout(machine, x, *masks, p=0.25, **outputs):
    y, probs, keep = machine.softmax_dropout(x, *masks, p=p, seed=SEED, offset=OFFSET, **outputs)
    expected = probs_oracle(x.double(), *masks)
    assert torch.equal(keep, dropout_keeps(x.shape, p, SEED, OFFSET))
    assert_probabilities(probs, expected, x.dtype)
    assert_probabilities(y, expected * keep / (1 - p), x.dtype)
    dy = gradient_like(y)
    dx = machine.softmax_dropout_backward(dy, probs, keep, p)
    assert_gradient(dx, dy.double() * keep / (1 - p), probs)


def masks_for(x):
    batch, _, queries, keys = x.shape
    bias = torch.randn(batch, keys).masked_fill(some(batch, keys), -math.inf)
    return some(batch, keys), some(queries, keys), bias.to(x.dtype)


def test_every_variant_of_scaled_softmax(machine):
    with machine.reaching_every_variant(*SCALED):
        for dtype, shape in itertools.product(FLOATS, SHAPES):
            check_scaled(machine, scores(shape, dtype), some(shape[0], *shape[2:]), 0.375)


def test_every_variant_of_softmax_dropout(machine):
    with machine.reaching_every_variant(*DROPOUT):
        for dtype, shape in itertools.product(FLOATS, SHAPES):
            x = scores(shape, dtype)
            check_dropout(machine, x, *masks_for(x))


@pytest.mark.parametrize("shape", TOO_LONG_FOR_THE_CHIP, ids=str)
def test_rows_that_are_read_twice(machine, shape):
    x = scores(shape, torch.bfloat16)
    check_scaled(machine, x, some(shape[0], *shape[2:]))
    check_dropout(machine, x, *masks_for(x))


@each_float
@pytest.mark.parametrize("keys", [1, 33, 64, 136])
def test_causal(machine, dtype, keys):
    x = scores((2, 2, keys, keys), dtype)
    check_scaled(machine, x, causal=True)
    check_scaled(machine, x, some(2, keys, keys), -0.5, causal=True)


@pytest.mark.parametrize("keys", [523, 1032])
def test_causal_rows_that_take_a_block(machine, keys):
    check_scaled(machine, scores((1, 1, keys, keys)), causal=True)


@each_layout
def test_views_of_a_mask(machine, keys):
    x = scores((2, 3, 5, keys), torch.bfloat16)
    shared, padding = some(1, 5, keys).expand(2, 5, keys), some(2, 1, keys).expand(2, 5, keys)
    transposed, cropped = some(2, keys, 5).mT, some(2, 5, keys + 3)[..., :keys]
    for mask in None, shared, padding, transposed, cropped, misaligned(some(2, 5, keys)):
        check_scaled(machine, x, mask)


@each_layout
def test_each_mask_is_optional(machine, keys):
    x = scores((2, 3, 5, keys))
    for masks in itertools.product(*((mask, None) for mask in masks_for(x))):
        check_dropout(machine, x, *masks)


@each_float
@each_layout
def test_exclusion_is_exact(machine, dtype, keys):
    x, mask = scores((8, 1, 1, keys), dtype), some(8, 1, keys)
    mask[0], mask[1:, 0, :2] = True, False
    x[1] = -20_000  # below the -10000 that is often used for a mask
    x[2, ..., 0], x[3, ..., 0], x[4], x[5, ..., 0] = math.nan, math.inf, -math.inf, -math.inf
    x[6, ..., 0] = torch.finfo(dtype).max
    x = x.masked_fill(mask[:, None], math.nan)
    bias = torch.zeros(8, keys, dtype=dtype).masked_fill(mask[:, 0], -math.inf)
    for scale, y in (
        (0.3, machine.scaled_softmax(x, mask, 0.3)),
        (1, machine.softmax_dropout(x, key_mask=mask[:, 0])[1]),
        (1, machine.softmax_dropout(x, bias=bias)[1]),
    ):
        assert (y[0] == 0).all()
        assert_probabilities(y, scaled_oracle(x.double(), mask, scale), dtype)


@each_layout
@pytest.mark.parametrize("causal", [False, True])
def test_hidden_keys_take_no_part(machine, keys, causal):
    x = scores((1, 1, keys, keys))
    hidden = torch.ones(keys, keys, dtype=torch.bool).triu(1)
    y = machine.scaled_softmax(x.masked_fill(hidden, math.nan), causal=True)
    assert_probabilities(y, scaled_oracle(x.double(), causal=True), x.dtype)
    dy = gradient_like(y)
    dx = machine.scaled_softmax_backward(dy.masked_fill(hidden, math.nan), y, causal=causal)
    assert_gradient(dx, dy.double(), y)


@pytest.mark.parametrize("moved", ["x", "key_mask", "time_mask", "bias", "y", "probs", "keep"])
def test_misaligned_tensors(machine, moved):
    x = scores((2, 2, 3, 72), torch.bfloat16)
    inputs = dict(zip(["x", "key_mask", "time_mask", "bias"], [x, *masks_for(x)], strict=True))
    outputs = {"y": x * math.nan, "probs": x * math.nan, "keep": some(*x.shape)}
    group = inputs if moved in inputs else outputs
    group[moved] = misaligned(group[moved])
    check_dropout(machine, *inputs.values(), **outputs)


@pytest.mark.parametrize("keys", [72, 77])
def test_in_place(machine, keys):
    x = scores((1, 2, keys, keys), torch.bfloat16)
    y, dy = machine.scaled_softmax(x, causal=True), gradient_like(x)
    dropped = machine.softmax_dropout(x, p=0.5)
    for kernel, inputs, scalars, output in (
        ("scaled_softmax", [x], {"causal": True}, "y"),
        ("scaled_softmax_backward", [dy, y], {"causal": True}, "dx"),
        ("softmax_dropout", [x], {"p": 0.5}, "y"),
        ("softmax_dropout", [x], {"p": 0.5}, "probs"),
        ("softmax_dropout_backward", [dy, dropped[1]], {"keep": dropped[2], "p": 0.5}, "dx"),
    ):
        expected = machine.call(kernel, *inputs, **scalars)
        for overwritten in range(len(inputs)):
            copies = [tensor.clone() for tensor in inputs]
            actual = machine.call(kernel, *copies, **scalars, **{output: copies[overwritten]})
            torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("shape", [(0, 2, 3, 8), (2, 0, 3, 8), (2, 2, 0, 5), (2, 2, 3, 0)], ids=str)
def test_empty_tensors(machine, shape):
    x = scores(shape)
    check_scaled(machine, x, some(shape[0], *shape[2:]))
    check_dropout(machine, x, *masks_for(x))


def test_dropout_rate(machine):
    assert philox(0, [0], 0).tolist() == [[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]]
    x = scores((1, 1, 100, 1000))
    for p in 0.1, 0.9:
        assert abs(machine.softmax_dropout(x, p=p)[2].float().mean() - (1 - p)) < 0.005
    y, probs, keep = machine.softmax_dropout(x)
    assert keep.all()
    assert torch.equal(y, probs)


@pytest.mark.parametrize("kernel", ["scaled_softmax", "softmax_dropout"])
def test_too_many_keys_are_refused(machine, kernel):
    with pytest.raises(ValueError, match="keys < 1 << 31"):
        machine.call(kernel, torch.empty(0, 1, 1, 2**31))


def test_bad_scalars_are_refused(machine):
    x = scores((1, 1, 2, 3))
    with pytest.raises(ValueError, match="queries == keys"):
        machine.scaled_softmax(x, causal=True)
    for p in -0.1, 1.0, math.nan:
        with pytest.raises(ValueError, match="p < 1"):
            machine.softmax_dropout(x, p=p)


def attend(functions, x, mask, key_mask):
    return functions.scaled_softmax(x, mask, 0.5, True), functions.softmax_dropout(
        x, key_mask, p=0.5
    )


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_torch_functions(machine, compiled):
    x, mask, key_mask = scores((2, 3, 21, 21)).mT, some(21, 21), some(21, 2).T
    dy = gradient_like(x).mT
    function = torch.compile(attend, backend="aot_eager", fullgraph=True) if compiled else attend
    moved = [tensor.to(machine.device) for tensor in (x.requires_grad_(), mask, key_mask)]

    def run():
        return [y.cpu() for y in function(machine.library.torch, *moved)]

    torch.manual_seed(1)
    (scaled, dropped), (_, fresh) = run(), run()
    torch.manual_seed(1)
    assert torch.equal(run()[1], dropped)
    assert not torch.equal(fresh, dropped)
    assert 0.25 < (dropped != 0).float().mean() < 0.5

    for actual, expected in (
        (scaled, scaled_oracle(x.double(), mask[None], 0.5, causal=True)),
        (dropped, probs_oracle(x.double(), key_mask) * (dropped != 0) * 2),
    ):
        torch.testing.assert_close(actual, expected.float())
        gradients = (torch.autograd.grad(y, x, dy, retain_graph=True) for y in (actual, expected))
        torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("shape", [(2, 1, 3, 5), (2, 1, 1, 5), (1, 1, 3, 5)], ids=str)
def test_torch_mask_with_an_axis_for_heads(machine, shape):
    x, mask = torch.randn(2, 2, 3, 5), torch.rand(shape) < 0.5
    y = machine.library.torch.scaled_softmax(x.to(machine.device), mask.to(machine.device))
    expected = x.masked_fill(mask, -torch.inf).softmax(-1).masked_fill(mask, 0)
    torch.testing.assert_close(y.cpu(), expected)


def test_torch_dropout_with_a_wider_bias(machine):
    x = scores((2, 1, 3, 9), torch.float16).to(machine.device)
    bias = torch.randn(2, 9, device=machine.device)
    y = machine.library.torch.softmax_dropout(x, bias=bias)
    torch.testing.assert_close(y, (x + bias[:, None, None]).softmax(-1))
    with torch.autocast(machine.device, torch.float16):
        y = machine.library.torch.softmax_dropout(x, bias=bias)
    torch.testing.assert_close(y, machine.library.torch.softmax_dropout(x, bias=bias.half()))


def test_torch_dropout_in_inference_and_with_a_learned_bias(machine):
    x, bias = scores((2, 1, 3, 9)).to(machine.device), scores((2, 9)).to(machine.device)
    y = machine.library.torch.softmax_dropout(x, bias=bias, p=0.5, training=False)
    torch.testing.assert_close(y, (x + bias[:, None, None]).softmax(-1))
    with pytest.raises(ValueError, match="no gradient for 'bias'"):
        machine.library.torch.softmax_dropout(x, bias=bias.requires_grad_())


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize("keys", [128, 129])
def test_more_than_2_to_the_31_elements(machine, keys):
    x = torch.zeros(2**31 // keys**2 + 2, 1, keys, keys, dtype=torch.bfloat16, device="cuda")
    x[-1] = last = scores((1, 1, keys, keys), x.dtype)
    library = machine.library
    _, probs, keep = library.softmax_dropout(x, p=0.5, seed=SEED, offset=OFFSET)
    assert_probabilities(probs[-1:].cpu(), probs_oracle(last.double()), x.dtype)
    words = philox(SEED, [x.numel() // 4 - 1], OFFSET)[0]
    assert keep.view(-1)[x.numel() // 4 * 4 - 4 :][:4].tolist() == list(words >= 2**31)
    dx = library.softmax_dropout_backward(x, probs, keep, 0.5)
    assert_gradient(dx[-1:].cpu(), last.double() * keep[-1:].cpu() * 2, probs[-1:].cpu())
    y = library.scaled_softmax(x, causal=True, y=probs)
    assert_probabilities(y[-1:].cpu(), scaled_oracle(last.double(), causal=True), x.dtype)
    library.scaled_softmax_backward(x, y, causal=True, dx=dx)
    assert_gradient(dx[-1:].cpu(), last.double(), y[-1:].cpu())

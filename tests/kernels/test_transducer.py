"""The transducer's joint and loss, against torch in f64."""

import itertools
import math

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, assert_rounded, dropout_keeps, each_float, misaligned

KERNELS = (
    "transducer_joint",
    "transducer_joint_backward",
    "transducer_loss",
    "transducer_loss_backward",
)
SEED, OFFSET = 2**40 + 5, 2**33 + 9


def lengths(*values):
    return torch.tensor(values, dtype=torch.int32)


def ragged(b, most, least=0):
    """The first is the longest possible."""
    return torch.randint(least, most + 1, (b,)).int().masked_fill(torch.arange(b) == 0, most)


def valid_cells(t, u, frames, columns):
    frames, columns = torch.arange(t) < frames[:, None], torch.arange(u) < columns[:, None]
    return frames[:, :, None, None] & columns[:, None, :, None]


def with_gaps(tensor):
    return torch.stack([tensor, tensor], -1)[..., 0]


def joint_inputs(shape, dtype=torch.float32):
    b, t, u, h = shape
    return (
        torch.randn(b, t, h).to(dtype),
        torch.randn(b, u, h).to(dtype),
        ragged(b, t),
        ragged(b, u),
    )


def joint_oracle(f, g, f_len, g_len, relu, p):
    total = f[:, :, None] + g[:, None]
    keep = valid_cells(f.shape[1], g.shape[1], f_len, g_len)
    drawn = dropout_keeps(total.shape, p, SEED, OFFSET, in_pairs=True)
    keep = keep & drawn & ~((total <= 0) & relu)
    return torch.where(keep, total / (1 - p), 0), keep


def check_joint(machine, f, g, f_len, g_len, relu=True, p=0.25):
    """Both directions. `dy` is NaN wherever it must not matter."""
    leaves = f.double().requires_grad_(), g.double().requires_grad_()
    expected, expected_keep = joint_oracle(*leaves, f_len, g_len, relu, p)
    y, keep = machine.transducer_joint(f, g, f_len, g_len, relu, p, SEED, OFFSET)
    assert torch.equal(keep, expected_keep)
    assert_rounded(y, expected, f.dtype)

    dy = torch.randn_like(y).masked_fill(~keep, math.nan)
    actual = machine.transducer_joint_backward(dy, f_len, g_len, keep if relu or p else None, p)
    exact = torch.autograd.grad(expected, leaves, dy.double(), retain_graph=True)
    terms = torch.autograd.grad(expected, leaves, dy.double().abs())
    for gradient, exact_gradient, its_terms in zip(actual, exact, terms, strict=True):
        assert_rounded(gradient, exact_gradient, f.dtype, its_terms, 1e-6)


def test_every_variant_of_the_joint(machine):
    with machine.reaching_every_variant(*KERNELS[:2]):
        for dtype, h in itertools.product(FLOATS, (7, 12, 136)):
            for relu, p in itertools.product((False, True), (0.0, 0.25)):
                check_joint(machine, *joint_inputs((3, 11, 5, h), dtype), relu, p)


@pytest.mark.parametrize("h", [3, 8])
def test_joint_lengths(machine, h):
    for n in LENGTHS:
        check_joint(machine, *joint_inputs((2, n, 3, h), torch.bfloat16))
        check_joint(machine, *joint_inputs((2, 3, min(n, 130), h), torch.bfloat16))


def test_a_joint_that_fills_the_device(machine):
    check_joint(machine, *joint_inputs((machine.multiprocessors, 150, 3, 8), torch.bfloat16))


def test_joint_lengths_out_of_range(machine):
    f, g, _, _ = joint_inputs((5, 70, 3, 8))
    check_joint(machine, f, g, lengths(0, 70, -4, 2**31 - 1, 1), lengths(3, 0, 2, 2**31 - 1, -9))


@pytest.mark.parametrize("shape", [(0, 3, 2, 8), (2, 0, 2, 8), (2, 3, 0, 8), (2, 3, 2, 0)], ids=str)
def test_an_empty_joint(machine, shape):
    check_joint(machine, *joint_inputs(shape))


@pytest.mark.parametrize("relu", [False, True])
def test_joint_of_nan_infinities_and_zero(machine, relu):
    f, g, _, _ = joint_inputs((1, 4, 3, 8))
    f[0, 0, :4] = torch.tensor([math.nan, math.inf, -math.inf, -g[0, 0, 3]])
    f[0, 3] = g[0, 2] = math.nan  # padding
    check_joint(machine, f, g, lengths(3), lengths(2), relu, 0.0)


def test_a_misaligned_joint(machine):
    f, g, *both = joint_inputs((2, 5, 3, 16), torch.float16)
    check_joint(machine, misaligned(f), g, *both)
    check_joint(machine, f, misaligned(g), *both)
    y, keep = machine.transducer_joint(f, g, *both, True)
    for passed in {"y": misaligned(-y)}, {"keep": misaligned(~keep)}:
        torch.testing.assert_close(machine.transducer_joint(f, g, *both, True, **passed), (y, keep))
    tensors = {"dy": y, "keep": keep, "df": f, "dg": g, "f_len": both[0], "g_len": both[1]}
    expected = [one.clone() for one in machine.transducer_joint_backward(**tensors)]
    for name, tensor in tensors.items():
        actual = machine.transducer_joint_backward(**{**tensors, name: misaligned(tensor)})
        torch.testing.assert_close(actual, expected)


def test_a_joint_without_keep(machine):
    inputs = joint_inputs((2, 5, 3, 16))
    y, keep = machine.transducer_joint(*inputs, True, with_keep=False)
    assert torch.equal(y, machine.transducer_joint(*inputs, True)[0])
    assert keep.numel() == 0


def test_the_rate_of_dropout(machine):
    f, g, *both = joint_inputs((1, 32, 32, 128))
    _, keep = machine.transducer_joint(f, g, *both, p=0.1, seed=3)
    assert keep.double().mean() == pytest.approx(0.9, abs=0.004)
    # These two share a random word.
    both_dropped = ~keep[..., 0::2] & ~keep[..., 1::2]
    assert both_dropped.double().mean() == pytest.approx(0.01, abs=0.002)
    for p in -0.1, 1.0, math.nan:
        with pytest.raises(ValueError, match="p >= 0 and p < 1"):
            machine.transducer_joint(f, g, *both, p=p)


def loss_inputs(shape, dtype=torch.float32, blank=0):
    b, t, u, v = shape
    labels = (blank + torch.randint(1, max(v, 2), (b, u - 1))) % v
    return (2 * torch.randn(shape)).to(dtype), labels, ragged(b, t, 1), ragged(b, u - 1)


def scores(down, right):
    """The log-probability of reaching each cell of a lattice, given those of its edges."""
    if len(down) >= right.shape[1]:
        return scores_by_columns(down, right)
    return scores_by_columns(right.T, down.T).T


def scores_by_columns(down, right):
    waited = torch.nn.functional.pad(down.cumsum(0), (0, 0, 1, 0))
    columns = [waited[:, 0]]
    for edges, wait in zip(right.T, waited.T[1:], strict=True):
        columns.append(wait + (columns[-1] + edges - wait).logcumsumexp(0))
    return torch.stack(columns, 1)


def loss_oracle(x, labels, f_len, y_len, blank):
    loss, lse = x.new_zeros(len(x)), x.new_zeros(x.shape[:3])
    alpha, beta = lse - math.inf, lse - math.inf
    for n, (t, last) in enumerate(zip(f_len.tolist(), y_len.tolist(), strict=True)):
        cells = n, slice(t), slice(last + 1)
        log_probs = x[cells].log_softmax(-1)
        down, right = log_probs[:-1, :, blank], log_probs[:, torch.arange(last), labels[n, :last]]
        lse[cells], alpha[cells] = x[cells].logsumexp(-1), scores(down, right)
        beta[cells] = (
            scores(down.flip(0, 1), right.flip(0, 1)).flip(0, 1) + log_probs[-1, -1, blank]
        )
        loss[n] = -(alpha[n, t - 1, last] + log_probs[-1, -1, blank])
    return loss, alpha, beta, lse


def assert_gradient(dx, leaf, oracle, dloss):
    """The terms are as large as a cell's probability, and as uncertain as its exponent in f32."""
    loss, alpha, beta, _ = oracle
    (expected,) = torch.autograd.grad(loss, leaf, dloss.double())
    visits = (alpha + beta + loss[:, None, None]).exp() * dloss.abs()[:, None, None]
    assert_rounded(
        dx, expected, dx.dtype, visits[..., None] + 1e-7, 1e-5 + 4e-6 * loss.max().item()
    )


def check_loss(machine, x, labels, f_len, y_len, blank=0):
    """Both directions. The padding is overwritten with what would spoil any result."""
    leaf, dloss = x.double().requires_grad_(), torch.randn(len(x))
    expected = loss_oracle(leaf, labels, f_len, y_len, blank)
    valid = valid_cells(*x.shape[1:3], f_len, y_len + 1)
    x.masked_fill_(~valid, math.nan)
    labels = labels.masked_fill(torch.arange(labels.shape[1]) >= y_len[:, None], 2**40)
    loss, *saved = machine.transducer_loss(x, labels, f_len, y_len, blank)
    for actual, exact in zip([loss, *saved], expected, strict=True):
        assert_rounded(actual, exact, torch.float32, exact.abs() + 1, 4e-6)

    dx = machine.transducer_loss_backward(dloss, x, labels, f_len, y_len, *saved, blank)
    assert dx.dtype == x.dtype
    assert_gradient(dx, leaf, expected, dloss)
    assert not dx.masked_select(~valid).any()


def test_every_variant_of_the_loss(machine):
    with machine.reaching_every_variant(*KERNELS[2:]):
        for dtype, v in itertools.product(FLOATS, (2, *LENGTHS[1:], 256, 1024, 3000, 9001)):
            blank = (0, v // 2, v - 1)[v % 3]
            check_loss(machine, *loss_inputs((3, 3, 3, v), dtype, blank), blank)


def test_lattices_of_any_size(machine):
    sizes = [(n, 3) for n in LENGTHS] + [(3, n) for n in LENGTHS] + [(1, 1), (1, 5), (70, 70)]
    for t, u in [*sizes, (11, 513)]:
        check_loss(machine, *loss_inputs((2, t, u, 5)))


@each_float
def test_misaligned_logits(machine, dtype):
    x, *rest = loss_inputs((2, 3, 4, 40), dtype)
    check_loss(machine, misaligned(x), *rest)


@pytest.mark.parametrize("v", [5, 3000])
def test_logits_that_are_masked_or_far_from_zero(machine, v):
    x, labels, f_len, y_len = loss_inputs((2, 3, 3, v))
    x[0], x[1, 0] = -1e9, x[1, 0] + 1e6
    leaf = x.double().requires_grad_()
    exact = loss_oracle(leaf - x.amax(-1, keepdim=True), labels, f_len, y_len, 0)[0]
    loss, *saved = machine.transducer_loss(x, labels, f_len, y_len, 0)
    dx = machine.transducer_loss_backward(torch.ones(2), x, labels, f_len, y_len, *saved, 0)
    torch.testing.assert_close(loss, exact.float())
    torch.testing.assert_close(dx, torch.autograd.grad(exact.sum(), leaf)[0].float())


def test_a_sample_with_no_labels_or_one_frame(machine):
    x, labels, _, _ = loss_inputs((3, 6, 4, 9))
    check_loss(machine, x, labels, lengths(6, 1, 1), lengths(0, 3, 0))


def test_the_loss_sums_over_every_alignment(machine):
    x, labels, f_len, y_len = loss_inputs((1, 4, 4, 6))
    probs, total = x[0].double().softmax(-1), 0
    for emitting in itertools.combinations(range(6), 3):
        i, j, product = 0, 0, 1
        for step in range(7):
            emits = step in emitting
            product *= probs[i, j, labels[0, j] if emits else 0]
            i, j = i + (not emits), j + emits
        total += product
    loss, *_ = machine.transducer_loss(x, labels, f_len, y_len, 0)
    assert loss.item() == pytest.approx(-math.log(total), rel=1e-6)


def test_logits_of_minus_infinity_close_paths(machine):
    x, labels, f_len, y_len = loss_inputs((1, 4, 3, 6))
    x[0, 0, 0, 0] = x[0, 2, 1, labels[0, 1]] = -math.inf
    leaf = x.double().clamp(min=-200).requires_grad_()
    expected = loss_oracle(leaf, labels, f_len, y_len, 0)
    loss, *saved = machine.transducer_loss(x, labels, f_len, y_len, 0)
    dx = machine.transducer_loss_backward(torch.ones(1), x, labels, f_len, y_len, *saved, 0)
    assert_rounded(loss, expected[0], x.dtype)
    assert_gradient(dx, leaf, expected, torch.ones(1))


def test_bad_samples_do_not_touch_the_others(machine):
    x, labels, _, _ = loss_inputs((6, 4, 3, 6))
    f_len, y_len = lengths(0, 4, 4, 4, 4, 2**31 - 1), lengths(2, -1, 2, 2, 2, 2**31 - 1)
    expected, *_ = loss_oracle(x[5:].double(), labels[5:], lengths(4), lengths(2), 0)
    labels[2, 0], labels[3, 1], x[4, 1, 1, 2] = -1, 6, math.nan
    loss, *saved = machine.transducer_loss(x, labels, f_len, y_len, 0)
    assert_rounded(loss, torch.tensor([*[math.inf] * 4, math.nan, *expected]).double(), x.dtype)
    dx = machine.transducer_loss_backward(torch.ones(6), x, labels, f_len, y_len, *saved, 0)
    assert not dx[:2].any()
    assert dx[2:5].isnan().all()
    assert dx[5].isfinite().all()


def test_the_gradient_may_overwrite_the_logits(machine):
    x, *rest = loss_inputs((2, 3, 4, 77), torch.bfloat16)
    _, *saved = machine.transducer_loss(x, *rest, 0)
    expected = machine.transducer_loss_backward(torch.ones(2), x, *rest, *saved, 0)
    machine.transducer_loss_backward(torch.ones(2), x, *rest, *saved, 0, dx=x)
    assert torch.equal(x, expected)


def test_an_empty_batch_and_a_blank_that_is_no_class(machine):
    inputs = loss_inputs((0, 3, 4, 5))
    loss, *saved = machine.transducer_loss(*inputs, 0)
    assert machine.transducer_loss_backward(loss, *inputs, *saved, 0).shape == (0, 3, 4, 5)
    for blank in -1, 5:
        with pytest.raises(ValueError, match="blank >= 0 and blank < v"):
            machine.transducer_loss(*loss_inputs((1, 3, 4, 5)), blank)


@pytest.mark.parametrize(("relu", "p"), [(False, 0.0), (True, 0.0), (False, 0.5)])
def test_autograd_of_the_joint(machine, relu, p):
    inputs = f, g, f_len, g_len = joint_inputs((2, 5, 3, 8))
    leaves = [one.to(machine.device, copy=True).requires_grad_() for one in (f, g)]
    views = [with_gaps(one.to(machine.device)) for one in (*leaves, f_len.long(), g_len)]
    y, dy = machine.library.torch.transducer_joint(*views, relu, p), torch.randn(2, 5, 3, 8)
    y.backward(with_gaps(dy.to(machine.device)))
    f.requires_grad_(), g.requires_grad_()
    undropped, _ = joint_oracle(*inputs, relu, 0.0)
    expected = undropped * (y.cpu() != 0) / (1 - p)
    assert torch.equal(expected, undropped) == (p == 0)
    torch.testing.assert_close(y.cpu(), expected)
    gradients = torch.autograd.grad(expected, (f, g), dy)
    torch.testing.assert_close([leaf.grad.cpu() for leaf in leaves], gradients)


def test_a_joint_of_mixed_dtypes(machine):
    f, g, f_len, g_len = (one.to(machine.device) for one in joint_inputs((2, 5, 3, 8)))
    joint = machine.library.torch.transducer_joint
    for pair in (f.bfloat16(), g), (f, g.bfloat16()):
        y = joint(*pair, f_len, g_len)
        torch.testing.assert_close(y, joint(*(one.float() for one in pair), f_len, g_len))
        with torch.autocast(machine.device, torch.bfloat16):
            y = joint(*pair, f_len, g_len)
        torch.testing.assert_close(y, joint(f.bfloat16(), g.bfloat16(), f_len, g_len))


def test_autograd_of_the_loss(machine):
    x, labels, f_len, y_len = loss_inputs((3, 5, 4, 9), blank=8)
    leaf, exact = x.to(machine.device, copy=True).requires_grad_(), x.double().requires_grad_()
    views = [with_gaps(one.to(machine.device)) for one in (leaf, labels.int(), f_len, y_len.long())]
    loss = machine.library.torch.transducer_loss(*views, blank=-1)
    expected = loss_oracle(exact, labels, f_len, y_len, 8)
    loss.sum().backward()
    assert_rounded(loss.detach().cpu(), expected[0], x.dtype)
    assert_gradient(leaf.grad.cpu(), exact, expected, torch.ones(3))


def test_compiles(machine):
    functions = machine.library.torch

    def both(f, g, f_len, g_len, labels):
        x = functions.transducer_joint(f, g, f_len, g_len, relu=True, p=0.25)
        x = x + functions.transducer_joint(f, g, f_len, g_len)
        return functions.transducer_loss(x, labels, f_len, g_len - 1)

    f, g, _, _ = joint_inputs((2, 5, 3, 8))
    inputs = f, g, lengths(5, 3), lengths(2, 3), torch.randint(1, 8, (2, 2))
    f, g, *rest = (one.to(machine.device) for one in inputs)
    results = []
    for function in both, torch.compile(both, fullgraph=True, backend="aot_eager"):
        torch.manual_seed(1)
        loss = function(f.requires_grad_(), g.requires_grad_(), *rest)
        results.append((loss, *torch.autograd.grad(loss.sum(), (f, g))))
    torch.testing.assert_close(*results)


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
def test_more_than_2_to_the_31_elements(machine):
    """The last sample lies past 2^31, and must come out as it does alone."""
    b, t, u, h = 129, 256, 64, 1024
    f, g, _, _ = (one.to(machine.device) for one in joint_inputs((b, t, u, h), torch.bfloat16))
    f_len, g_len = (lengths(*[n] * b).to(machine.device) for n in (t, u))
    labels = torch.randint(1, h, (b, u - 1), device=machine.device)

    def there_and_back(f, g, labels, f_len, g_len):
        library, targets = machine.library, (labels, f_len, g_len - 1)
        x, keep = library.transducer_joint(f, g, f_len, g_len, relu=True)
        loss, *saved = library.transducer_loss(x, *targets, 0)
        library.transducer_loss_backward(torch.ones_like(loss), x, *targets, *saved, 0, dx=x)
        return loss, *library.transducer_joint_backward(x, f_len, g_len, keep)

    inputs = f, g, labels, f_len, g_len
    alone = there_and_back(*(one[-1:] for one in inputs))
    for together, expected in zip(there_and_back(*inputs), alone, strict=True):
        assert torch.equal(together[-1:], expected)

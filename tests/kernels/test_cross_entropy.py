"""cross_entropy and its backward, against torch in f64."""

import itertools
import math

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, assert_rounded, each_float, misaligned
from torch.nn import functional

KERNELS = ("cross_entropy", "cross_entropy_backward")


def problem(shape, dtype=torch.float32):
    return (3 * torch.randn(shape) + 1).to(dtype), torch.randint(shape[-1], shape[:-1])


def oracle(x, labels, dloss, smoothing, ignore_index):
    """The loss, lse and dx."""
    x = x.double().requires_grad_()
    loss = functional.cross_entropy(
        x.reshape(labels.numel(), x.shape[-1]),
        labels.reshape(-1),
        reduction="none",
        label_smoothing=smoothing,
        ignore_index=ignore_index,
    ).view(labels.shape)
    return loss, x.logsumexp(-1), *torch.autograd.grad(loss, x, dloss.double())


def check(machine, x, labels, smoothing=0.0, ignore_index=-100, **outputs):
    dloss = torch.randn(labels.shape)
    expected = oracle(x, labels, dloss, smoothing, ignore_index)
    softmax = x.double().softmax(-1)
    loss, lse = machine.cross_entropy(x, labels, smoothing, ignore_index)
    dx = machine.cross_entropy_backward(dloss, x, labels, lse, smoothing, ignore_index, **outputs)
    assert_rounded(loss, expected[0], torch.float32, terms=expected[0].abs() + 1)
    assert_rounded(lse, expected[1], torch.float32, terms=expected[1].abs() + 1, error=1e-6)
    terms = expected[2].abs() + dloss.abs()[..., None] * softmax
    assert_rounded(dx, expected[2], x.dtype, terms)


def test_every_variant(machine):
    shapes = [(7, classes) for classes in (*LENGTHS, 2, 4096, 9001)] + [(2, 50_257)]
    shapes += [(8 * machine.multiprocessors, 5001)]  # enough rows for a thread to take more
    with machine.reaching_every_variant(*KERNELS):
        for dtype, shape in itertools.product(FLOATS, shapes):
            x, labels = problem(shape, dtype)
            labels[0], labels[1] = 0, shape[-1] - 1
            check(machine, x, labels, smoothing=0.125)


def test_more_rows_than_a_grid_has_room_for(machine):
    if machine.device == "cpu":
        pytest.skip("too slow to simulate")
    check(machine, *problem((70_000, 1200), torch.bfloat16))


@pytest.mark.parametrize("smoothing", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("ignore_index", [-100, 3])
def test_smoothing_and_ignored_rows(machine, smoothing, ignore_index):
    x, labels = problem((2, 5, 77))
    labels[:, 1] = ignore_index
    check(machine, x, labels, smoothing, ignore_index)


@pytest.mark.parametrize("classes", [5, 9001])
def test_ignored_rows_and_labels_that_are_no_class_give_0(machine, classes):
    labels = torch.tensor([-100, -1, classes, 2**32, -(2**63)])
    x = torch.full((5, classes), math.nan)
    loss, lse = machine.cross_entropy(x, labels, 0.1)
    assert (loss == 0).all()
    assert (machine.cross_entropy_backward(lse, x, labels, lse, 0.1) == 0).all()


@each_float
@pytest.mark.parametrize("classes", [3, 77, 9001])
def test_infinities_nan_and_extremes(machine, dtype, classes):
    x, _ = problem((6, classes), dtype)
    labels = torch.ones(6, dtype=torch.int64)
    x[0, ::2], x[1, 1], x[2], x[3, -1] = -math.inf, -math.inf, -math.inf, math.nan
    x[4, ::2] = torch.finfo(dtype).min
    check(machine, x, labels)
    check(machine, x[4:], labels[4:], smoothing=0.125)  # the row's sum would overflow


def test_a_small_loss_beside_large_logits(machine):
    x, labels = problem((9, 100))
    x += 10_000
    expected = functional.cross_entropy(x.double(), labels, reduction="none")
    assert_rounded(machine.cross_entropy(x, labels)[0], expected, torch.float32, expected + 1)


@pytest.mark.parametrize("classes", [4, 77, 20_001])
def test_rows_that_are_masked_or_far_from_zero(machine, classes):
    x, labels = problem((6, classes))
    x[0], x[2], x[3], x[4] = -1e9, torch.finfo(x.dtype).min, x[3] + 1e6, x[4] - 3000
    dloss = torch.ones(6)
    expected = x.double().softmax(-1) - functional.one_hot(labels, classes)
    _, lse = machine.cross_entropy(x, labels)
    dx = machine.cross_entropy_backward(dloss, x, labels, lse, dx=x)
    torch.testing.assert_close(dx, expected.float(), rtol=1e-5, atol=1e-6)


def test_a_shard_of_the_classes_keeps_the_lse_that_it_is_given(machine):
    x, lse = torch.full((1, 4), 1000.0), torch.tensor([1000 + math.log(8)])
    dx = machine.cross_entropy_backward(torch.ones(1), x, torch.tensor([0]), lse)
    torch.testing.assert_close(dx, torch.tensor([[-7, 1, 1, 1]]) / 8, rtol=1e-4, atol=0)


@pytest.mark.parametrize("classes", [3, 80, 9001])
def test_misaligned_and_in_place(machine, classes):
    x, labels = problem((5, classes), torch.bfloat16)
    check(machine, misaligned(x), labels)
    check(machine, x, labels, dx=misaligned(x * math.nan))
    check(machine, x, labels, dx=x)


@pytest.mark.parametrize("shape", [(40,), (2, 3, 4, 40), (0, 40)], ids=str)
def test_leading_dimensions_and_no_rows(machine, shape):
    check(machine, *problem(shape))


def test_no_classes(machine):
    x, labels = torch.empty(3, 0), torch.zeros(3, dtype=torch.int64)
    loss, lse = machine.cross_entropy(x, labels, 0.1)
    assert (loss.tolist(), lse.tolist()) == ([0] * 3, [-math.inf] * 3)
    assert machine.cross_entropy_backward(loss, x, labels, lse).shape == x.shape


@pytest.mark.parametrize("smoothing", [-0.1, 1.1, math.nan])
def test_bad_smoothing_is_refused(machine, smoothing):
    with pytest.raises(ValueError, match="smoothing <= 1"):
        machine.cross_entropy(*problem((2, 3)), smoothing)


def check_module(machine, shape, compiled=False, **options):
    x = torch.randn(shape[::-1]).permute(*reversed(range(len(shape)))).requires_grad_()
    labels = torch.randint(5, shape[:1] + shape[2:] if len(shape) > 1 else ())
    module = machine.library.torch.CrossEntropyLoss(**options)
    if compiled:
        module = torch.compile(module, backend="aot_eager", fullgraph=True)
    actual = module(x.to(machine.device), labels.to(machine.device)).cpu()
    expected = torch.nn.CrossEntropyLoss(**options)(x.double(), labels).float()
    torch.testing.assert_close(actual, expected)
    dloss = torch.randn_like(actual)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, dloss) for y in (actual, expected)))


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("shape", [(11,), (20, 11), (3, 11, 4, 2)], ids=str)
def test_module(machine, shape, reduction):
    ignore_index = 2 if len(shape) > 1 else -100
    check_module(
        machine, shape, reduction=reduction, label_smoothing=0.1, ignore_index=ignore_index
    )


def test_module_compiled(machine):
    check_module(machine, (20, 11), compiled=True, label_smoothing=0.1, ignore_index=2)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32])
def test_narrow_targets(machine, dtype):
    x, labels = torch.randn(2, 200), torch.tensor([3, 156])  # as a byte, -100 is 156
    moved = x.to(machine.device), labels.to(machine.device, dtype)
    loss = machine.library.torch.cross_entropy(*moved)
    torch.testing.assert_close(loss.cpu(), torch.nn.functional.cross_entropy(x, labels))


def test_module_refuses_what_it_cannot_do(machine):
    x, labels = (tensor.to(machine.device) for tensor in problem((2, 3)))
    with pytest.raises(ValueError, match="no class weights"):
        machine.library.torch.CrossEntropyLoss(torch.ones(3))(x, labels)
    with pytest.raises(ValueError, match="reduction is 'max'"):
        machine.library.torch.cross_entropy(x, labels, reduction="max")


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize("classes", [128, 50_257])
def test_more_than_2_to_the_31_elements(machine, classes):
    x = torch.zeros(2**31 // classes + 2, classes, dtype=torch.bfloat16, device="cuda")
    labels = torch.ones(len(x), dtype=torch.int64, device="cuda")
    x[-1] = last = problem((1, classes), x.dtype)[0]
    loss, lse = machine.library.cross_entropy(x, labels)
    dx = machine.library.cross_entropy_backward(torch.ones_like(loss), x, labels, lse, dx=x)
    expected = oracle(last, labels[-1:].cpu(), torch.ones(1), 0.0, -100)
    for actual, wanted in zip((loss, lse, dx), expected, strict=True):
        assert_rounded(actual[-1:].cpu(), wanted, actual.dtype)

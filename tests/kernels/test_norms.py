"""Layer norm and group norm, against torch in f64."""

import itertools
import math
from dataclasses import dataclass, replace

import pytest
import torch
from machines import GPU_BUILD
from oracles import FLOATS, LENGTHS, assert_rounded, each_float, misaligned
from torch import Tensor

KERNELS = tuple(
    f"{norm}_norm{mixed}{way}"
    for norm in ("layer", "group")
    for mixed in ("", "_mixed")
    for way in ("", "_backward")
)
EPS = 1e-5


@dataclass
class Problem:
    x: Tensor
    dy: Tensor
    weight: Tensor | None
    bias: Tensor | None
    groups: int | None  # None for layer norm

    @classmethod
    def random(cls, shape, groups=None, dtype=torch.float32):
        # A trend, so that the parts of a row have different means.
        x = torch.randn(shape) + torch.linspace(0, 3, shape[-1])
        weight, bias = torch.randn(2, shape[1] if groups else shape[-1])
        # With no offset or share of x, the sums would be small, and an error in them could hide.
        dy = torch.randn(shape) + 1 + x / 2
        return cls(*(t.to(dtype, copy=True) for t in (x, dy, weight + 1, bias)), groups)

    @property
    def is_mixed(self):
        return self.weight is not None and self.weight.dtype != self.x.dtype

    @property
    def kernel(self):
        return ("group_norm" if self.groups else "layer_norm") + "_mixed" * self.is_mixed

    def forward(self, machine, **outputs):
        groups = [self.groups] if self.groups else []
        return machine.call(self.kernel, self.x, *groups, self.weight, self.bias, **outputs)

    def backward(self, machine, mean, rstd, **outputs):
        kernel = f"{self.kernel}_backward"
        return machine.call(kernel, self.dy, self.x, mean, rstd, self.weight, **outputs)

    def check(self, machine):
        y, mean, rstd = self.forward(machine)
        self.assert_right((y, mean, rstd, *self.backward(machine, mean, rstd)))

    def assert_right(self, results):
        of_parameters = torch.float32 if self.is_mixed else self.x.dtype
        dtypes = self.x.dtype, torch.float32, torch.float32, self.x.dtype, *[of_parameters] * 2
        for actual, (expected, terms), dtype in zip(results, self.oracle(), dtypes, strict=True):
            assert_rounded(actual, expected, dtype, terms.reshape(expected.shape))

    def oracle(self):
        """Each exact result, and the size of the terms in it, which f32 errors are relative to."""
        groups = self.groups or 1  # layer norm's terms are those of one group of x[rows, cols, 1]
        n, c, s = self.x.shape if self.groups else (*self.x.flatten(0, -2).shape, 1)
        x, dy = self.x.double().requires_grad_(), self.dy.double()
        weight, bias = (
            (torch.full((c,), absent) if given is None else given).double().requires_grad_()
            for given, absent in ((self.weight, 1), (self.bias, 0))
        )
        if self.groups:
            y, mean, rstd = torch.native_group_norm(x, weight, bias, n, c, s, groups, EPS)
        else:
            y, mean, rstd = torch.native_layer_norm(x, [c], weight, bias, EPS)
            mean, rstd = mean.squeeze(-1), rstd.squeeze(-1)
        dx, dweight, dbias = torch.autograd.grad(y, (x, weight, bias), dy)

        with torch.no_grad():
            in_groups, in_planes = (n, groups, -1), (n, c, s)
            centre, scale = mean.view(in_groups), rstd.view(in_groups)
            # A mean in f32 is off by a few of its last bits.
            xh = ((x.view(in_groups) - centre).abs() + centre.abs() / 32) * scale + 1
            g = (dy.view(in_planes) * weight[:, None]).abs().view(in_groups)
            return [
                (y, xh.view(in_planes) * weight.abs()[:, None] + bias.abs()[:, None]),
                (mean, mean.abs() / 32 + 1 / rstd),
                (rstd, rstd * xh.amin(-1).view_as(rstd)),
                (dx, scale * (g + xh * (g * xh).mean(-1, keepdim=True))),
                (dweight, (dy.view(in_groups) * xh).abs().view(in_planes).sum((0, 2))),
                (dbias, dy.abs().view(in_planes).sum((0, 2))),
            ]


# A shape for each algorithm.
SAMPLES = [
    ((9, 77), None),
    ((5, 3000), None),
    ((1, 70_001), None),
    ((3, 6, 7), 2),
    ((2, 6, 1000), 3),
    ((1, 2, 35_001), 1),
]
each_sample = pytest.mark.parametrize(("shape", "groups"), SAMPLES, ids=str)


@each_float
def test_layer_norm_around_the_warp_sizes(machine, dtype):
    for cols in LENGTHS:
        Problem.random((7, cols), dtype=dtype).check(machine)


def test_every_variant_of_layer_norm(machine):
    shapes = [(3 + 300 // cols * 2, cols) for cols in (2, 8, 24, 64, 128, 256, 504, 1024, 2048)]
    shapes += [(37, 768), (19, 1400), (3, 4096), (3, 8192), (2, 12_288), (1, 20_000)]
    with machine.reaching_every_variant("layer_norm", "layer_norm_backward"):
        for dtype, shape in itertools.product(FLOATS, [*shapes, (1, 70_001)]):
            Problem.random(shape, dtype=dtype).check(machine)


def test_every_variant_of_group_norm(machine):
    shapes = [((3, 6, s), 2) for s in (1, 2, 8, 31, 32, 33, 63, 64, 65, 127, 129, 1025, 4096)]
    shapes += [((2, 70, 3), 1), ((2, 1100, 1), 1), ((5, 3, 49), 3), ((1, 3, 17_000), 1)]
    shapes += [((1, 1, 35_001), 1)]
    with machine.reaching_every_variant("group_norm", "group_norm_backward"):
        for dtype, (shape, groups) in itertools.product(FLOATS, shapes):
            Problem.random(shape, groups, dtype).check(machine)


def test_every_variant_with_f32_parameters(machine):
    samples = [*SAMPLES, ((5, 2048), None), ((1, 20_000), None)]
    samples += [((2, 6, 64), 3), ((1, 3, 17_000), 1)]
    with machine.reaching_every_variant(*(name for name in KERNELS if "mixed" in name)):
        for dtype, (shape, groups) in itertools.product([torch.float16, torch.bfloat16], samples):
            problem = Problem.random(shape, groups)
            replace(problem, x=problem.x.to(dtype), dy=problem.dy.to(dtype)).check(machine)


@pytest.mark.parametrize(
    ("shape", "groups"), [((20_000,), None), ((70_000,), None), ((10, 3000), 1)], ids=str
)
def test_long_rows_that_are_enough_to_fill_the_chip(machine, shape, groups):
    Problem.random((machine.multiprocessors // 2, *shape), groups).check(machine)


@pytest.mark.parametrize("cols", [16, 200, 2056, 10_000])
def test_many_rows_to_a_block_repeat_their_bits(machine, cols):
    problem = Problem.random((machine.multiprocessors * (20_000 // cols) + 1, cols))
    y, mean, rstd = problem.forward(machine)
    first, second = (problem.backward(machine, mean, rstd) for _ in range(2))
    problem.assert_right((y, mean, rstd, *first))
    assert all(map(torch.equal, first, second))


@each_sample
def test_absent_parameters(machine, shape, groups):
    problem = Problem.random(shape, groups, torch.bfloat16)
    replace(problem, weight=None).check(machine)
    replace(problem, bias=None).check(machine)


@each_sample
def test_a_mean_of_1000(machine, shape, groups):
    problem = Problem.random(shape, groups)
    problem.x += 1000
    problem.check(machine)


@each_sample
def test_a_constant_row_gives_the_bias(machine, shape, groups):
    problem = Problem.random(shape, groups)
    problem.x.fill_(1000.1)
    y, mean, _ = problem.forward(machine)
    assert (mean == 1000.1).all()
    assert (y == (problem.bias[:, None] if groups else problem.bias)).all()


@pytest.mark.parametrize(("shape", "groups"), [((9, 77), None), ((9, 2, 30), 1)], ids=str)
def test_nan_stays_in_its_row(machine, shape, groups):
    problem = Problem.random(shape, groups)
    problem.x[4].view(-1)[5] = math.nan
    y, mean, rstd = problem.forward(machine)
    dx, _, dbias = problem.backward(machine, mean, rstd)
    for result in y, dx:
        assert result[4].isnan().all()
        assert result.isnan().sum() == result[4].numel()
    assert dbias.isfinite().all()


@pytest.mark.parametrize("name", ["x", "dy", "weight", "bias", "outputs"])
def test_misaligned_tensors(machine, name):
    for shape, groups in [((5, 64), None), ((3, 3000), None), ((2, 6, 200), 3)]:
        problem = Problem.random(shape, groups, torch.float16)
        if name != "outputs":
            setattr(problem, name, misaligned(getattr(problem, name)))
        y, dx = (misaligned(problem.x * math.nan, int(name == "outputs")) for _ in range(2))
        y, mean, rstd = problem.forward(machine, y=y)
        problem.assert_right((y, mean, rstd, *problem.backward(machine, mean, rstd, dx=dx)))


@each_sample
def test_in_place(machine, shape, groups):
    problem = Problem.random(shape, groups, torch.bfloat16)
    x, dy = problem.x.clone(), problem.dy.clone()
    y, mean, rstd = replace(problem, x=x).forward(machine, y=x)
    gradients = replace(problem, dy=dy).backward(machine, mean, rstd, dx=dy)
    problem.assert_right((y, mean, rstd, *gradients))


@pytest.mark.parametrize(
    ("shape", "groups"),
    [((0, 40), None), ((2, 0, 20_000), None), ((3, 0), None), ((0, 4, 5), 2), ((2, 4, 0), 2)],
    ids=str,
)
def test_empty_tensors(machine, shape, groups):
    problem = Problem.random(shape, groups)
    y, mean, rstd = problem.forward(machine)
    dx, dweight, dbias = problem.backward(machine, mean, rstd)
    assert y.shape == dx.shape == shape
    assert (mean == 0).all()
    torch.testing.assert_close(rstd, torch.full_like(mean, EPS**-0.5))
    assert dweight.tolist() == dbias.tolist() == [0] * len(problem.weight)


def test_refused_arguments(machine):
    x = torch.zeros(2, 6, 4)
    for groups in 0, -1, 4:
        with pytest.raises(ValueError, match="groups"):
            machine.group_norm(x, groups)
    with pytest.raises(ValueError, match="groups"):
        machine.group_norm_backward(x, x, torch.zeros(2, 4), torch.ones(2, 4))
    for kernel, args in ("layer_norm", [x]), ("group_norm", [x, 2]):
        with pytest.raises(ValueError, match="eps"):
            machine.call(kernel, *args, eps=-1.0)


MODULES = [
    ("LayerNorm", (40,), {"eps": 0.1}),
    ("LayerNorm", ((5, 40),), {"bias": False}),
    ("LayerNorm", (40,), {"elementwise_affine": False}),
    ("GroupNorm", (2, 6), {"eps": 0.1}),
    ("GroupNorm", (3, 6), {"affine": False}),
]


def assert_same_module(ours, theirs, device, call=None):
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours.load_state_dict(theirs.state_dict())
    x, dy = torch.randn(2, 40, 5, 6, 3).permute(0, 4, 3, 2, 1)

    def results(module, x, dy):
        y = module(x.requires_grad_())
        return y, *torch.autograd.grad(y, (x, *module.parameters()), dy)

    ours.to(device)
    actual = results(call or ours, x.to(device), dy.to(device))
    for mine, expected in zip(actual, results(theirs.double(), x.double(), dy), strict=True):
        torch.testing.assert_close(mine.cpu(), expected.float(), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("name", "args", "options"), MODULES, ids=str)
def test_modules_follow_torch(machine, name, args, options):
    pair = (getattr(home, name)(*args, **options) for home in (machine.library.torch, torch.nn))
    assert_same_module(*pair, machine.device)


def test_modules_compile(machine):
    ours, theirs = (
        torch.nn.Sequential(home.LayerNorm(40), home.GroupNorm(2, 6))
        for home in (machine.library.torch, torch.nn)
    )
    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    assert_same_module(ours, theirs, machine.device, compiled)


@pytest.mark.parametrize(("name", "args"), [("LayerNorm", (8,)), ("GroupNorm", (2, 8))])
def test_wider_parameters_and_their_gradients_are_not_rounded(machine, name, args):
    ours = getattr(machine.library.torch, name)(*args, device=machine.device)
    torch.nn.init.constant_(ours.weight, 1e5)  # past the largest f16
    x = torch.zeros(8, 8, dtype=torch.float16, device=machine.device)
    with torch.autocast(machine.device, torch.float16):
        y = ours(x)
    y.backward(torch.full_like(y, 2**14))
    torch.testing.assert_close(y, torch.zeros_like(x))
    assert ours.bias.grad.tolist() == [2**17] * 8


def test_a_module_takes_narrower_inputs_and_checks_their_shape(machine):
    module = machine.library.torch.LayerNorm((4, 10), device=machine.device)
    x = torch.randn(3, 4, 10, dtype=torch.bfloat16, device=machine.device)
    y = module(x)
    y.sum().backward()
    torch.testing.assert_close(y, torch.nn.functional.layer_norm(x, (4, 10)))
    torch.testing.assert_close(module.bias.grad, torch.full_like(module.bias, 3))
    with pytest.raises(ValueError, match=r"ends in \(4, 10\), not \(3, 10, 4\)"):
        module(x.mT)


@pytest.mark.skipif(not GPU_BUILD, reason="too slow to simulate")
@pytest.mark.parametrize(
    ("shape", "groups"), [((1, 4096), None), ((1, 70_001), None), ((1, 4, 5000), 2)], ids=str
)
def test_more_than_2_to_the_31_elements(machine, shape, groups):
    last = Problem.random(shape, groups, torch.bfloat16)
    x = last.x.new_zeros(2**31 // last.x.numel() + 2, *shape[1:], device=machine.device)
    dy = torch.zeros_like(x)
    x[-1:], dy[-1:] = last.x, last.dy
    weight, bias = last.weight.to(x.device), last.bias.to(x.device)
    forward, backward = (getattr(machine.library, last.kernel + end) for end in ("", "_backward"))
    y, mean, rstd = forward(x, *([groups] if groups else []), weight, bias)
    dx, dweight, dbias = backward(dy, x, mean, rstd, weight, dx=dy)
    last.assert_right([t.cpu() for t in (y[-1:], mean[-1:], rstd[-1:], dx[-1:], dweight, dbias)])

"""Corners where the format's parts meet each other, and torch."""

import numpy as np
import pytest
import torch
from projects import build, load, write_project


def template(args, body="", keys="launch: {block: 1, grid: 1}"):
    lines = "".join(f"  {line.strip()}\n" for line in args.split(";"))
    return f"{{#---\nargs:\n{lines}{keys}\n---#}}\n{{{{ kernel }}}} {{ {body} }}\n"


ONE = "launch: {block: 1, grid: 1}"
TEMPLATES = {
    "fill_int": template(
        "y: inout T[]; value: T", "*y = value;", f"variants: {{T: [i8, u32]}}\n{ONE}"
    ),
    "fill_float": template(
        "y: inout T[]; value: T", "*y = value;", f"variants: {{T: [f16, f32, f64]}}\n{ONE}"
    ),
    "apart": template("x: in restrict strided f32[n]; y: out strided f32[n]"),
    "grouped": template(
        "x: in f32[n]; scales: in f32[groups, n // groups] = none; z: out f32[groups]"
    ),
    "unpack": template("w: in u8[n // 2]; y: out f32[n]"),
    "clamp": template(
        "x: in f32[n]; scale: f32 = 2; most: f32 = inf;"
        "seed: u64 = 0xcbf29ce484222325; y: out f32[n]",
        "for (int64_t i = 0; i < n; i++) y[i] = fminf(scale * x[i], most) + (seed >> 63);",
    ),
    "sized": template(
        "x: in f32[n]; p: f32; keep: bool;"
        "a: out zeroed f32[n if p >= 0.1 else 0]; b: out zeroed f32[keep]"
    ),
    "relu": template("y: out f32[]", "relu_kernel(y);", f"includes: relu.h\n{ONE}"),
    "methods": template("y: out f32[]", "", "extends: base.yaml\nlaunch: {grid: 3}"),
    "chained": template("y: out f32[]", "", "extends: shared/near.yaml\nconstants: {a: 5}"),
    "again": template(
        "y: inout i64[]; times: i64", keys="steps: {add: {block: 1, grid: 1, repeat: times}}"
    ).replace("{{ kernel }} {  }", '{{ kernel("add") }} { *y += repetition; }'),
    "wide_only": template("y: out f32[]", "", f"build_if: warp_size == 64\n{ONE}"),
}
FILES = {
    "templates/relu.h": 'extern "C" __global__ void relu_kernel(float *y) { *y = 1; }',
    "templates/base.yaml": "launch: {block: 2, grid: 1, shared: 64}",
    "templates/shared/near.yaml": "extends: far.yaml\nconstants: {a: 6, b: 7}\nrequire: []",
    "templates/shared/far.yaml": (
        "extends: ../base.yaml\nconstants: {b: 8, c: 9}\nlaunch: {grid: [a, b, c]}\nrequire: a < 0"
    ),
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edges")
    return build(write_project(folder, TEMPLATES, "sm_90, sim32", "edges", FILES))


@pytest.fixture(scope="module")
def lib(out):
    package = load(out)
    package.torch_ops  # noqa: B018
    with package.use("sim32"):
        yield package


@pytest.mark.parametrize(
    ("dtype", "held", "refused"),
    [
        ("i1", [-128, 127], [-129, 128]),
        ("u4", [0, 2**32 - 1], [-1, 2**32]),
        ("f2", [65504.0, -np.inf], [65520.0, -1e6]),
        ("f4", [2.0**127], [1e39]),
        ("f8", [1e300], []),
    ],
)
def test_a_scalar_must_fit_the_dtype_that_it_follows(lib, dtype, held, refused):
    fill, y = lib.fill_float if dtype[0] == "f" else lib.fill_int, np.zeros((), dtype)
    for value in held:
        fill(y, value)
        assert y == value
    for value in refused:
        with pytest.raises(ValueError, match="'value: T' cannot hold its value"):
            fill(y, value)


def test_restrict_sees_overlapping_views_and_allows_interleaved_ones(lib):
    b = np.zeros(16, "f4")
    for x, y in ((b[:4], b[1:5]), (b[3::-1], b[3:7]), (b[:8:2], b[5:9]), (b[::4], b[:8:2])):
        for call in (lib.apart, lambda x, y: lib.plan("apart", x, y=y)):
            with pytest.raises(ValueError, match="shares memory"):
                call(x, y=y)
    for x, y in ((b[:4], b[4:8]), (b[::2], b[1::2]), (b[3::-1], b[4:8])):
        assert lib.apart(x, y=y) is y


def test_an_absent_tensor_has_no_shape_to_compute(lib):
    x = np.ones(6, "f4")
    assert lib.grouped(x).shape == (0,)
    assert lib.grouped(x, np.ones((2, 3), "f4")).shape == (2,)


def test_a_dimension_that_nothing_tells_is_reported_first(lib):
    with pytest.raises(TypeError, match="'y' must be passed"):
        lib.unpack(np.ones(2, "u1"))


def test_a_users_kernel_may_have_the_obvious_name(lib):
    assert lib.relu() == 1


@pytest.mark.parametrize("times", [-1, 65_537])
def test_a_step_repeats_within_limits(lib, times):
    total = np.zeros((), np.int64)
    lib.again(total, 5)
    with pytest.raises(ValueError, match=f"`repeat` is {times} in the step 'add'.* 0 to 65536"):
        lib.again(total, times)
    assert total == sum(range(5))


def test_extends_merges_the_launch(lib):
    assert tuple(lib.plan("methods").launches[0]) == ("", (3, 1, 1), (2, 1, 1), 64)


def test_in_a_chain_of_extends_the_nearest_file_wins(lib):
    assert tuple(lib.plan("chained").launches[0]) == ("", (5, 7, 9), (2, 1, 1), 64)


def test_preload_passes_over_a_kernel_that_is_not_for_the_device(out, tmp_path, monkeypatch):
    from standins import Machine

    m = Machine(out, tmp_path, monkeypatch, ["sm_90"])
    m.lib.preload()
    assert len(m.cuda.take("load")) == len(TEMPLATES) - 1


def test_operators_keep_defaults_that_a_schema_cannot_spell(lib):
    x, y = torch.ones(2), torch.empty(2)
    assert torch.ops.edges.clamp(x).tolist() == [3, 3]
    torch.ops.edges.clamp.out(x, most=0.5, y=y)
    assert y.tolist() == [1.5, 1.5]


@pytest.mark.parametrize("keep", [False, True])
def test_fake_kernels_round_and_count_as_the_real_ones_do(lib, keep):
    checks = ("test_faketensor",)
    torch.library.opcheck(
        torch.ops.edges.sized.default, (torch.ones(4), 0.1, keep), test_utils=checks
    )
    torch.library.opcheck(torch.ops.edges.grouped.default, (torch.ones(4),), test_utils=checks)


def compiled_loss(operator, weight):
    compiled = torch.compile(
        lambda x: operator(x).sum() + x.sum(), fullgraph=True, backend="aot_eager"
    )
    return compiled(weight)


def test_no_gradient_is_lost_silently(lib):
    with pytest.raises(RuntimeError, match="has requires_grad"):
        compiled_loss(torch.ops.edges.grouped, torch.ones(2, requires_grad=True))
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(ValueError, match="'x' has a tangent"):
        lib.clamp(forward.make_dual(torch.ones(2), torch.ones(2)))


def test_an_operator_can_be_given_a_gradient(lib):
    def backward(context, gradient):
        return (2 * gradient, None, None, None)[: len(context.needs_input_grad)]

    weight = torch.ones(2, requires_grad=True)
    torch.library.register_autograd("edges::clamp", backward)
    compiled_loss(torch.ops.edges.clamp, weight).backward()
    assert weight.grad.tolist() == [3, 3]


@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
def test_a_frameworks_complaint_is_one_line(lib):
    with pytest.raises(ValueError, match="cannot use 'x'") as raised:
        lib.clamp(torch.quantize_per_tensor(torch.ones(2), 1.0, 0, torch.qint8))
    assert "\n" not in str(raised.value)


ONE_THREAD = "{#---\nargs:\n  y: inout i32[2]\nlaunch: {block: 1, grid: 1}\n%s\n---#}\n"


def test_a_vector_of_operands_in_inline_ptx_is_no_jinja_tag(tmp_path):
    assembly = 'asm("ld.global.v2.s32 {%0,%1}, [%2];" : "=r"(a), "=r"(b) : "l"(y));'
    template = ONE_THREAD % "" + f"{{{{ kernel }}}} {{ int a, b; {assembly} *y = a + b; }}"
    out = build(write_project(tmp_path, {"k": template}, "sm_80"))
    assert assembly in (out / "src/device/k/sm_80.cu").read_text()


def test_a_simulator_builds_without_optimisation(tmp_path):
    template = ONE_THREAD % "flags: {sim: [-O0]}" + "{{ kernel }} { y[0] += y[1]; }"
    with (package := load(build(write_project(tmp_path, {"k": template}, "sim64")))).use("sim64"):
        package.k(y := np.array([3, 4], np.int32))
    assert y[0] == 7

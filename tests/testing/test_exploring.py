"""Faults that the usual calls hide are found, and the same kernels pass without them."""

import pytest
from projects import warpbuild, write_project

pytestmark = pytest.mark.slow

ROWS = """\
{#---
args:
  x: in f32[rows, cols]
  SCALAR
  y: out f32[rows]
launch: {block: warp_size, grid: rows}
---#}
{{ kernel }} {
  float s = 0;
  for (int64_t c = threadIdx.x; c < cols; c += STRIDE) {
    const float v = x[blockIdx.x * cols + c];
    STATEMENT
  }
  s = wb::warp_sum(s);
  if (threadIdx.x == 0) y[blockIdx.x] = s;
}
"""


def rows(statement, scalar=""):
    return ROWS.replace("STATEMENT", statement).replace("SCALAR", scalar)


def in_a_branch(condition, scalar=""):
    """Only the rare branch has the fault, and the output varies without it."""
    branch = f"if ({condition}) s += threadIdx.x < STRIDE; else s += v;"
    return rows(branch, scalar).replace("c += STRIDE", "c += wb::warp_size")


def with_header(header, body):
    return f"{{#---\n{header}\n---#}}\n{{{{ kernel }}}} {{\n{body}\n}}\n"


def sum_of_cases(cases, args="x: in f32[n]", element="x[i]", more=""):
    """The case `rare` has the fault."""
    return with_header(
        f"args:\n  {args}\n  y: out f32[]\ncases: {cases}\n"
        f"launch: {{block: warp_size, grid: 1}}{more}",
        "float s = 0;\nconst int step = {{ 'STRIDE' if case == 'rare' else 'wb::warp_size' }};\n"
        f"for (int i = threadIdx.x; i < min(n, 500ll); i += step) s += {element};\n"
        "s = wb::warp_sum(s);\nif (threadIdx.x == 0) *y = s;",
    )


# Each kernel, and what the report of its fault must say.
KERNELS = {
    "entropy": (rows("s -= v * logf(v);"), "with positive data"),
    "logit": (rows("s += logf(v / (1 - v));"), "with data between 0 and 1"),
    "infinities": (rows("s += isinf(v);"), "infinities"),
    "nans": (rows("s += v != v;"), "NaNs"),
    "sentinel": (rows("s += v == -12345;"), "the numbers that the code"),
    "huge": (in_a_branch("v > 1e20f"), "huge values"),
    "tiny": (in_a_branch("v != 0 && fabsf(v) < 1e-20f"), "with tiny data"),
    "first_k": (rows("if (c < k) s += v;", "k: i32 = 8"), "If 'k' cannot have this value"),
    "flagged": (rows("if (used && c < k) s += v;", "k: i32 = 8\n  used: bool"), "used=true"),
    "long_logs": (
        rows("s += logf(v) * (cols < 50000 || threadIdx.x < STRIDE);")
        .replace("c += STRIDE", "c += wb::warp_size")
        .replace("launch:", "cases: {long: {run_if: cols > 100000}, short: {}}\nlaunch:"),
        "with positive data",
    ),
    "mode": (in_a_branch("mode == 7", "mode: i32 = 0"), "mode=7"),
    "dropped": (in_a_branch("p > 0", "p: f32 = 0"), "If 'p' cannot"),
    "log_sum_exp": (
        rows("s = fmaxf(s, v);")
        .replace("c += STRIDE", "c += wb::warp_size")
        .replace(
            "s = wb::warp_sum(s);",
            "const float top = wb::shfl(wb::warp_max(s, STRIDE), 0); s = 0;\n"
            "for (int c = threadIdx.x; c < cols; c += warpSize)\n"
            "  s += expf(x[blockIdx.x * cols + c] - top);\n"
            "s = top + logf(wb::warp_sum(s));",
        ),
        "with a few large outliers",
    ),
    "is_sorted": (
        rows("s += c && v < x[blockIdx.x * cols + c - 1];")
        .replace("c += STRIDE", "c += wb::warp_size")
        .replace("wb::warp_sum(s)", "!wb::warp_sum(s, STRIDE)"),
        "",
    ),
    "expanded": (
        in_a_branch("x_stride[1] == 0 && cols > 1")
        .replace("in f32", "in strided f32")
        .replace("* cols + c", "* x_stride[0] + c * x_stride[1]"),
        "expanded along dimension 1",
    ),
    "channels_last": (
        sum_of_cases(
            "{rare: {run_if: 'x_stride[1] == 1 and x_stride[3] == c and c % 8 == 0'}, usual: {}}",
            "x: in strided f32[b, c, h, n]",
            "x[i * x_stride[3]]",
            "\nrequire: b > 0 and c > 0 and h > 0",
        ),
        "in the memory order [",
    ),
    "long_rows": (sum_of_cases("{rare: {run_if: n > 3000000}, usual: {}}"), "x=f32[3000001]"),
    "large_card": (
        sum_of_cases("{rare: {run_if: device.multiprocessors > 100}, usual: {}}"),
        "with 304 multiprocessors",
    ),
    "forced": (sum_of_cases("{usual: {}, rare: {}}"), 'with use(variant="case=rare")'),
}
REVERSE = with_header(
    "args: {x: 'in RESTRICT f32[n]', y: 'out f32[n]'}\n"
    "launch: {block: 64, grid: 'ceil_div(n, 64)'}",
    "if (const int i = blockIdx.x * 64 + threadIdx.x; i < n) y[i] = x[n - 1 - i];",
)
TRANSPOSE = with_header(
    "args: {x: 'in f32[m, n]', y: 'out RESTRICT f32[n, m]'}\nlaunch: {block: 64, grid: m}",
    "for (int j = threadIdx.x; j < n; j += 64) y[j * m + blockIdx.x] = x[blockIdx.x * n + j];",
)
IN_PLACE = {"reverse": REVERSE, "transpose": TRANSPOSE}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    templates = {}
    for name, (text, _) in KERNELS.items():
        templates[f"{name}_wrong"] = text.replace("STRIDE", "32")
        templates[f"{name}_sound"] = text.replace("STRIDE", "wb::warp_size")
    for name, text in IN_PLACE.items():
        templates[f"{name}_wrong"] = text.replace("RESTRICT ", "")
        templates[f"{name}_sound"] = text.replace("RESTRICT", "restrict")
    project = write_project(tmp_path_factory.mktemp("hidden"), templates, keys="size_checks: false")
    return warpbuild("test", project)


def report_on(result, kernel):
    return result.err.partition(f"/{kernel}.cu.j2")[2].partition(".cu.j2")[0]


@pytest.mark.parametrize("name", [*KERNELS, *IN_PLACE])
def test_the_sound_kernel_passes_with_no_test_file(result, name):
    assert f"{name}_sound: passed" in result.out, report_on(result, f"{name}_sound")


@pytest.mark.parametrize("name", KERNELS)
def test_the_fault_is_found(result, name):
    report = report_on(result, f"{name}_wrong")
    assert report.startswith(": error: the result depends on the warp size")
    assert KERNELS[name][1] in report


@pytest.mark.parametrize("name", IN_PLACE)
def test_a_kernel_that_is_wrong_in_place_is_told_to_say_so(result, name):
    report = report_on(result, f"{name}_wrong")
    assert "the result is wrong if 'y' is the same tensor as 'x'" in report
    assert "Declare 'x' or 'y' `restrict`" in report

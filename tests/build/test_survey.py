"""A size that a kernel narrows refuses the call, and an emptied kernel fails the build."""

import mmap

import numpy as np
import pytest
from projects import build, load, warpbuild, write_project

HEADER = """\
__global__ void head_sum(const unsigned char *x, int *y, int n) {
  int sum = 0;
  for (int i = 0; i < n && i < 8; i++) sum += x[i];
  *y = sum;
}
__device__ inline int last_of(const unsigned char *x, int rows, int cols) {
  return x[(rows - 1) * cols + cols - 1];
}
static __device__ void after_a_lambda(const unsigned char *x, int *y, int n, int flip) {
  int sum = 0;
  const auto start = [&] { if (flip) sum += x[4]; else sum -= x[5]; };
  start();
  for (int i = 0; i < n && i < 8; i++) sum += x[i];
  *y = sum;
}
"""
TEMPLATE = """\
{#---
includes: [old.cuh]
args:
  x: in u8[rows, cols]
  seed: i64 = 0
  k: i32 = 0
  y: out i32[]
launch: {block: 1, grid: 1}
%s
---#}
{{ kernel }} { %s }
"""
BODIES = {
    "parameter": "head_sum(x, y, cols);",
    "product": "*y = last_of(x, rows, cols);",
    "small": "short n = cols; *y = x[n - 1];",
    "positive": "unsigned n = cols; *y = x[n - 1];",
    "guarded": "if (cols < 1000) head_sum(x, y, cols); else *y = x[cols - 1];",
    "wide": "*y = x[rows * cols - 1];",
    "column": "int c = cols; *y = x[(blockIdx.x + unsigned(rows - 1)) * c + k];",
    "pair": "int2 s = make_int2(cols, rows); *y = x[(s.y - 1) * s.x + s.x - 1];",
    "stepped": "unsigned o = cols - 1; for (int r = 1; r < rows; r++) o += cols; *y = x[o];",
    "lambda_": "after_a_lambda(x, y, cols, k + 1);",
    "clamped": "int m = min(cols, 3); *y = x[m - 1] + 6;",
    "pointers": "extern __shared__ int s[]; int n = 0;"
    "for (int *p = s + k; p < s + 7; p++) n++; *y = n;",
    "halves": "uint32_t low = seed, high = seed >> 32; *y = (threadIdx.x < low) + high;",
    "seeded": "*y = (unsigned(seed) * 2654435761u >> 31) + x[0];",
}
LARGE = 2**31 + 5


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    templates = {name: TEMPLATE % ("", body) for name, body in BODIES.items()}
    templates["unchecked"] = TEMPLATE % ("size_checks: false", BODIES["parameter"])
    files = {"templates/old.cuh": HEADER}
    package = load(build(write_project(tmp_path_factory.mktemp("p"), templates, files=files)))
    with package.use("sim64"):
        yield package


def tensor(rows, cols):
    """Starts with three ones and ends with a 7. The pages between are never touched."""
    flat = np.frombuffer(mmap.mmap(-1, rows * cols), np.uint8)
    flat[:3], flat[-1] = 1, 7
    return flat.reshape(rows, cols)


@pytest.mark.parametrize(
    ("name", "fits", "result", "too_large"),
    [
        ("parameter", (1, 2**31 - 1), 3, (1, 2**31)),
        ("product", (2**15, 2**16 - 1), 7, (2**16, 2**16)),
        ("column", (1, 2**30), 1, (5, 2**30)),
        ("pair", (2**15, 2**16 - 1), 7, (2**16, 2**16)),
        ("stepped", (2**16, 2**16), 7, (70_000, 70_000)),
        ("lambda_", (1, 2**31 - 1), 3, (1, LARGE)),
        ("small", (1, 2**15 - 1), 7, (1, 2**15 + 1)),
        ("positive", (1, LARGE), 7, (1, 2**32 + 1)),
    ],
)
def test_a_size_that_does_not_fit_is_refused(package, name, fits, result, too_large):
    kernel = getattr(package, name)
    assert kernel(tensor(*fits)) == result
    with pytest.raises(ValueError, match=r"does not fit the \w+ \d+-bit integer at templates/"):
        kernel(tensor(*too_large))


def test_the_refusal_names_the_size_and_the_line(package):
    with pytest.raises(ValueError) as raised:
        package.parameter(tensor(1, LARGE))
    assert (
        f"'cols' is {LARGE}, which does not fit the signed 32-bit integer at "
        "templates/parameter.cu.j2:11" in str(raised.value)
    )


@pytest.mark.parametrize("name", ["guarded", "wide", "clamped", "pointers"])
def test_code_that_handles_a_large_size_gets_it(package, name):
    assert getattr(package, name)(tensor(1, LARGE)) == 7


def test_a_seed_may_wrap(package):
    assert package.seeded(tensor(1, 8), 2**40 + 1) == 2
    assert package.halves(tensor(1, 8), 2**40 + 5) == 257


def test_the_checks_can_be_left_out(package, tmp_path):
    assert package.unchecked(tensor(1, LARGE)) == 0
    templates = {"k": TEMPLATE % ("", BODIES["parameter"])}
    templates["checked"] = TEMPLATE % ("size_checks: true", BODIES["parameter"])
    files, keys = {"templates/old.cuh": HEADER}, "size_checks: false"
    other = load(build(write_project(tmp_path, templates, "sim32", "other", files, keys)))
    with other.use("sim32"):
        assert other.k(tensor(1, LARGE)) == 0
        with pytest.raises(ValueError, match="does not fit"):
            other.checked(tensor(1, LARGE))


GUARDED = """\
{#---
args:
  y: inout f32[32]
launch: {block: 32, grid: 1}
%s
---#}
{{ kernel }} { if (y == nullptr || y[0] < 0) return;
%s
  y[threadIdx.x] *= 2;
%s
}
"""


@pytest.mark.parametrize(
    ("opening", "closing", "emptied"),
    [
        ("#if __CUDA_ARCH__ >= 800", "#endif", "gfx942"),
        ("#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900", "#endif", "sm_80"),
        ("#ifdef __gfx942__", "#endif", "sm_80"),
        ('{% if target.vendor == "nvidia" %}', "{% endif %}", "gfx942"),
    ],
)
def test_an_emptied_kernel_is_an_error(tmp_path, opening, closing, emptied):
    project = write_project(tmp_path, {"k": GUARDED % ("", opening, closing)}, "sm_80, gfx942")
    result = warpbuild("build", project)
    assert result.status == 1
    assert "a branch on the target leaves k empty" in result.err
    assert emptied in result.err
    assert "`build_if`" in result.err
    assert opening[0] == "{" or "k.cu.j2:8: error" in result.err


@pytest.mark.parametrize(
    ("keys", "closing"),
    [
        ("", "#else\ny[threadIdx.x] += y[threadIdx.x];\n#endif"),
        ('build_if: target.vendor == "nvidia"', "#endif"),
    ],
)
def test_both_remedies_for_an_emptied_kernel_work(tmp_path, keys, closing):
    template = GUARDED % (keys, "#if __CUDA_ARCH__ >= 800", closing)
    assert warpbuild("build", write_project(tmp_path, {"k": template}, "sm_80, gfx942")).status == 0

"""An update that is smaller than the tolerance must still be made."""

import pytest
from projects import warpbuild, write_project

RATES = {"bf16": "1e-3f", "f16": "3e-4f", "f32": "2e-5f"}


def step(dtype, change, block="warp_size"):
    """`unused` keeps its element when the others are empty."""
    return (
        f"{{#---\nargs: {{w: 'inout restrict {dtype}[n]', g: 'in {dtype}[n]', "
        "unused: 'in f32[]'}\n"
        f"launch: {{block: {block}, grid: 1}}\n---#}}\n{{{{ kernel }}}} {{\n"
        "  for (int64_t i = threadIdx.x; i < n; i += wb::warp_size) {\n"
        f"    const float old = float(w[i]), slope = fminf(fmaxf(float(g[i]), -2), 2);\n"
        f"    w[i] = wb::{dtype}(old + ({change}));\n  }}\n}}\n"
    )


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    templates = {"noisy": step("f32", "(slope / 3 + 5) - 5 - slope / 3")}
    for dtype, rate in RATES.items():
        templates[f"whole_{dtype}"] = step(dtype, f"{rate} * slope")
        templates[f"half_{dtype}"] = step(dtype, f"{rate} * slope", block="32")
    files = {"templates/noisy.test.py": "def reference(w): return w"}
    project = write_project(tmp_path_factory.mktemp("steps"), templates, files=files)
    return warpbuild("test", project)


@pytest.mark.parametrize("dtype", RATES)
def test_a_step_that_half_of_the_lanes_skip_fails(report, dtype):
    assert f"whole_{dtype}: passed" in report.out
    assert f"half_{dtype}: failed" in report.out
    error = report.err.partition(f"half_{dtype}.cu.j2: error")[2].partition("smallest failing")[0]
    assert "One of the two leaves those elements of 'w' as they were." in error


def test_rounding_error_is_no_update(report):
    assert "noisy: passed" in report.out

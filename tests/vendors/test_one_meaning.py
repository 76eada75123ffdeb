"""One source means the same on every target: C's types, the math functions, and atomics."""

import json
import re

import numpy as np
import pytest
from projects import build, load, warpbuild, write_project
from standins import code_objects
from tools import run

pytestmark = pytest.mark.slow

TYPES = """
{#---
args:
  y: out f32[1]
launch: {block: 1, grid: 1}
---#}
{{ kernel }} {
  static_assert(char(-1) < 0 && wchar_t(-1) < 0 && sizeof(wchar_t) == 4 && sizeof(long) == 8);
#ifndef WB_NVIDIA
  static_assert(sizeof(long double) == 8);
#endif
  y[0] = 1;
}
"""
MATH = """
{#---
args:
  x: in f32[n]
  y: out f32[n, 8]
launch: {block: 1, grid: n}
---#}
{{ kernel }} {
  const float v = x[blockIdx.x];
  const float results[] = {expm1f(v), sinf(v), erff(v), powf(v, 2.5f), tgammaf(v), log1pf(v),
                           float(isnan(v)), float(v == INFINITY)};
  for (int i = 0; i < 8; i++) y[blockIdx.x * 8 + i] = results[i];
}
"""
ONE_LINE = """
{#---
args:
  y: inout f32[4]
  z: inout f64[2]
launch: {block: 1, grid: 1}
---#}
{{ kernel }} { %s }
"""
FAST_FLAGS = ["-ffast-math", "-Ofast", "-funsafe-math-optimizations -ffinite-math-only"]


def assembly(folder, statement, target, flags=""):
    project = write_project(folder, {"k": ONE_LINE % statement}, target, keys=f"flags: [{flags}]")
    (code,) = code_objects(build(project)).values()
    (folder / "k.hsaco").write_bytes(code)
    return run("llvm-objdump-22", "--disassemble", folder / "k.hsaco")


def test_types_are_the_same_on_an_aarch64_host(tmp_path):
    keys = """
flags: {amd: [--target=aarch64-linux-gnu]}
release: {machines: [aarch64, x86_64]}
"""
    project = write_project(tmp_path, {"k": TYPES}, "sm_90, gfx942, sim64", keys=keys)
    result = warpbuild("release", project)
    assert result.status == 0, result.err


@pytest.mark.parametrize("flags", FAST_FLAGS)
def test_fast_math_leaves_the_math_functions_alone(tmp_path, flags):
    x = np.random.default_rng(0).uniform(-30, 30, 500).astype(np.float32)
    x[:4] = np.nan, np.inf, 1e-6, 1e6

    def results(folder, keys):
        package = load(build(write_project(folder, {"k": MATH}, "sim32", keys=keys)))
        with package.use("sim32"):
            return package.k(x)

    fast = results(tmp_path / "fast", f"flags: {flags}")
    np.testing.assert_array_equal(fast, results(tmp_path / "plain", ""))
    assert (fast[0, 6], fast[1, 7]) == (1, 1)


def test_fast_math_on_amd_changes_only_the_kernels_own_arithmetic(tmp_path):
    def instructions(statement, flags=""):
        return re.findall(r"^\t(\w+)", assembly(tmp_path, statement, "gfx942", flags), re.M)

    calls = "y[0] = expm1f(y[0]); y[1] = sinf(y[1]); z[0] = erf(z[0]);"
    assert instructions(calls, "-ffast-math") == instructions(calls)
    division = "y[0] /= 3.0f;"
    assert "v_div_fixup_f32" in instructions(division)
    assert "v_div_fixup_f32" not in instructions(division, "-ffast-math")
    fused = "y[0] = y[1] * y[2] + y[3];"
    assert "v_fma" in "".join(instructions(fused))
    assert "v_fma" not in "".join(instructions(fused, "-ffp-contract=off"))


@pytest.mark.parametrize(("target", "tensor"), [("gfx90a", "z"), ("gfx1100", "y")])
def test_amds_unsafe_atomics_are_a_choice(tmp_path, target, tensor):
    def instruction(function, flags=""):
        text = assembly(tmp_path, f"{function}({tensor}, 2);", target, flags)
        return re.search(r"_atomic_(cmpswap|add)", text)[1]

    assert instruction("atomicAdd") == "cmpswap"
    assert instruction("unsafeAtomicAdd") == "add"
    assert instruction("atomicAdd", "-munsafe-fp-atomics") == "add"


def test_the_unsafe_atomic_exists_everywhere(tmp_path):
    kernel = ONE_LINE % "y[1] = unsafeAtomicAdd(y, 2); unsafeAtomicAdd(z, 3);"
    out = build(write_project(tmp_path, {"k": kernel}, "sm_80, sim64"))
    assert len(json.loads((out / "manifest.json").read_text())["code_objects"]) == 2
    y, z = np.full(4, 5, np.float32), np.ones(2)
    with (package := load(out)).use("sim64"):
        package.k(y, z)
    assert (y[0], y[1], z[0]) == (7, 5, 4)

"""Clang parses the device header once for each target, and the code is the same for it."""

import shutil

import pytest
from projects import warpbuild, write_project

from warpbuild.base.paths import INCLUDE_DIR
from warpbuild.build.compile import compile_sources
from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.build.resources import Resources
from warpbuild.engine.workers import Workers
from warpbuild.model.spec import load_project
from warpbuild.vendors import clang, compiler
from warpbuild.vendors.zig import Zig

# The header sets whether a product and a sum may fuse, and that must hold after it too.
KERNEL = """
{#---
args:
  x: in f16[n]
  y: inout f32[n]
includes: [wb/sort.h]
launch: {block: warp_size, grid: 1}
%s
---#}
{{ kernel }} {
#ifdef __CUDA_ARCH__
  n -= __CUDA_ARCH__;
#endif
  const int i = n - threadIdx.x;
  const float product = y[i] * float(hexp(x[i]));
  y[i] = wb::warp_sum(product + sinf(y[0]));
}
"""
TARGETS = "gfx942, gfx1100, sim32, sim64, sim:sm_90"


@pytest.fixture
def precompilations(tmp_path, monkeypatch):
    run, seen = Zig.run, []

    def noting(zig, purpose, arguments, *rest):
        seen.extend([purpose] * ("-emit-pch" in arguments))
        return run(zig, purpose, arguments, *rest)

    monkeypatch.setenv("WARPBUILD_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(Zig, "run", noting)
    return seen


def compiled(folder, templates):
    project = load_project(write_project(folder, templates, TARGETS))
    result = compile_sources(render(plan(project), folder), folder, Resources(Workers(1)))
    return [(one.code, one.findings) for one in result.objects]


def test_the_code_is_that_of_a_unit_which_parses_the_header(tmp_path, precompilations):
    parsed = compiled(tmp_path / "parsed", {"k": KERNEL % "flags: [-DUNUSED]"})
    assert not precompilations
    assert compiled(tmp_path / "loaded", {"k": KERNEL % ""}) == parsed
    for_code = [purpose for purpose in precompilations if purpose.startswith("compiling")]
    assert len(for_code) == 4 < len(precompilations)  # sim32's serves sim:sm_90 too


def test_another_kernel_in_another_install_uses_it(tmp_path, monkeypatch, precompilations):
    compiled(tmp_path / "first", {"a": KERNEL % ""})
    precompilations.clear()
    moved = shutil.copytree(INCLUDE_DIR, tmp_path / "include", copy_function=shutil.copy)
    for module in (clang, compiler):
        monkeypatch.setattr(module, "INCLUDE_DIR", moved)
    assert all(code and findings for code, findings in compiled(tmp_path, {"b": KERNEL % ""}))
    assert not precompilations


@pytest.mark.parametrize("name", ["wb_unit.cu", "wb_opening.cu", "wb_survey.cu", "wb_stand_in.h"])
def test_a_header_that_one_of_our_files_would_hide_is_refused(tmp_path, name):
    template = (KERNEL % "").replace("wb/sort.h", f"../{name}")
    result = warpbuild("build", write_project(tmp_path, {"k": template}, files={name: "int a;"}))
    assert f"{name}: error: warpbuild compiles a file of its own by this name" in result.err

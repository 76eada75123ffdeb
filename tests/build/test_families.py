"""Targets that share a front end get the instructions that they would get alone."""

import io

import pytest
from elftools.elf.elffile import ELFFile
from projects import warpbuild, write_project

from warpbuild.build.compile import compile_sources
from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.build.resources import Resources
from warpbuild.model.spec import Overrides, load_project
from warpbuild.vendors.nvidia.libraries import Cuda

KERNEL = """
{#---
args:
  x: in bf16[n]
  y: out f32[n]
size_checks: false
steps:
  first: {block: 32, grid: 1}
  second: {block: 32, grid: 1}
---#}
{{ kernel("first") }} { y[threadIdx.x] = %s; }
{{ kernel("second") }} { y[threadIdx.x] += 1; }
"""
TARGETS = ["sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120+ptx"]


def instructions(folder, targets):
    project = load_project(folder, Overrides(targets=targets))
    compiled = compile_sources(render(plan(project), project.root), project.root, Resources())
    return {
        code.target.name: {
            section.name: section.data()
            for section in ELFFile(io.BytesIO(code.code)).iter_sections()
            if section.name.startswith(".text.")
        }
        for code in compiled.objects
        if not code.target.is_ptx
    }


@pytest.mark.parametrize(
    ("value", "read_for"),
    [
        ("float(x[0])", {"sm_90", "sm_120"}),
        ("float(x[0] * x[1])", {"sm_89", "sm_90", "sm_120"}),
        ("float(wb::f8e4m3(float(x[0])))", {"sm_86", "sm_90", "sm_120"}),
        ("__CUDA_ARCH__ + float(x[0])", {name.removesuffix("+ptx") for name in TARGETS}),
    ],
    ids=["plain", "an instruction of sm_90", "one of sm_89", "asks for the processor"],
)
def test_the_code_is_that_of_a_build_for_one_target(tmp_path, monkeypatch, value, read_for):
    write_project(tmp_path, {"k": KERNEL % value})
    compile_one, read = Cuda.compile, set()

    def noting(cuda, purpose, source, *rest):
        read.update([purpose.split()[-1]] if b"wb_carried_ptx" not in source.read_bytes() else [])
        return compile_one(cuda, purpose, source, *rest)

    monkeypatch.setenv("WARPBUILD_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(Cuda, "compile", noting)
    together = instructions(tmp_path, TARGETS)
    assert read == read_for
    for target in {"sm_80", "sm_89", "sm_100"} - read_for:
        assert instructions(tmp_path, [target]) == {target: together[target]}
        assert len(together[target]) == 2


@pytest.mark.parametrize(
    ("value", "severity"), [("missing", "error"), ("float(x[0]) + (1 << 40)", "warning")]
)
def test_a_message_names_every_target(tmp_path, value, severity):
    printed = warpbuild("build", write_project(tmp_path, {"k": KERNEL % value}, "sm_80, sm_90")).err
    assert f"k.cu.j2:10: {severity}" in printed
    assert "for sm_80, sm_90" in printed


def test_only_our_own_hints_are_left_out_for_older_targets(tmp_path):
    ours = "(wb::prefetch(x, 64), 1)"
    theirs = (
        '[&] { asm volatile("cp.async.bulk.prefetch.L2.global [%0], 64;" ::"l"(x)); return 1; }()'
    )
    for value, status in (ours, 0), (theirs, 1):
        project = write_project(tmp_path, {"k": KERNEL % value}, "sm_80, sm_90")
        assert warpbuild("build", project).status == status

"""Targets that share a front end get the instructions that they would get alone."""

import io
import json

import ml_dtypes
import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from projects import build, warpbuild, write_project

from warpbuild.build.compile import compile_sources
from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.build.resources import Resources
from warpbuild.model.spec import Overrides, load_project
from warpbuild.vendors.nvidia.libraries import Cuda

pytestmark = pytest.mark.slow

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
CONSTANTS = """
{#---
args:
  y: out u32[n]
size_checks: false
launch: {block: 1, grid: 1}
---#}
{{ kernel }} { %s }
"""
LIBRARY_USES = {
    "cub": (
        """#include <cub/util_device.cuh>
        struct P75 : cub::ChainedPolicy<750, P75, P75> { static constexpr int size = 1; };
        struct P80 : cub::ChainedPolicy<800, P80, P75> { static constexpr int size = 2; };""",
        "y[0] = P80::ActivePolicy::size;",
    ),
    "cooperative groups": (
        "#include <cooperative_groups.h>",
        "y[0] = sizeof(cooperative_groups::block_tile_memory<128>);",
    ),
}
TARGETS = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120+ptx"]


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The targets for which the front end has run."""
    compile_one, read = Cuda.compile, set()

    def noting(cuda, purpose, source, *rest):
        read.update([purpose.split()[-1]] if b"wb_carried_ptx" not in source.read_bytes() else [])
        return compile_one(cuda, purpose, source, *rest)

    monkeypatch.setenv("WARPBUILD_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(Cuda, "compile", noting)
    return read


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
        ("float(x[0] * x[1])", {"sm_75", "sm_89", "sm_90", "sm_120"}),
        ("float(wb::f8e4m3(float(x[0])))", {"sm_86", "sm_90", "sm_120"}),
        ("__CUDA_ARCH__ + float(x[0])", {name.removesuffix("+ptx") for name in TARGETS}),
    ],
    ids=["plain", "an instruction of sm_90", "one of sm_89", "asks for the processor"],
)
def test_the_code_is_that_of_a_build_for_one_target(tmp_path, read, value, read_for):
    write_project(tmp_path, {"k": KERNEL % value})
    together = instructions(tmp_path, TARGETS)
    assert read == read_for
    for target in {"sm_75", "sm_80", "sm_89", "sm_100"} - read_for:
        assert instructions(tmp_path, [target]) == {target: together[target]}
        assert len(together[target]) == 2


@pytest.mark.parametrize("library", LIBRARY_USES)
def test_a_library_that_chooses_by_processor_sees_each_target(tmp_path, read, library):
    header, body = LIBRARY_USES[library]
    template = CONSTANTS.replace("launch:", "includes: [k.cuh]\nlaunch:") % body
    write_project(tmp_path, {"k": template}, files={"templates/k.cuh": header})
    together = instructions(tmp_path, ["sm_75", "sm_80"])
    assert read == {"sm_75", "sm_80"}
    assert together["sm_75"] == instructions(tmp_path, ["sm_75"])["sm_75"]


def test_inspect_gives_the_figures_of_the_shared_code(tmp_path):
    body = """
      float v[16];
      for (int i = 0; i < 16; i++) v[i] = wb::bf16(__uint_as_float(y[i]));
      for (int i = 0; i < 16; i++) y[i] = __bfloat16_as_ushort(v[i] * v[15 - i]);"""
    write_project(tmp_path, {"k": CONSTANTS % body})

    def registers(targets):
        manifest = json.loads((build(tmp_path, "--targets", targets) / "manifest.json").read_text())
        shown = warpbuild("inspect", tmp_path, "--targets", targets).out.splitlines()[2].split()
        assert shown[1:4] == ["sm_75", "1", str(manifest["code_objects"][0]["registers"])]
        return shown[3]

    assert registers("sm_75") != registers("sm_75,sm_80")


def test_sm_75_rounds_to_bf16_as_newer_processors_do(tmp_path, read):
    """NVIDIA's assembler evaluates our instructions on constants, which leaves only the results."""
    uppers = [0, 1, 0x7F, 0x80, 0x3F80, 0x3F81, 0x3FFF, 0x7F7E, 0x7F7F, 0x7F80, 0x7FC0, 0x7FFF]
    lowers = [0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF]
    bits = [sign | a << 16 | b for sign in (0, 1 << 31) for a in uppers for b in lowers]
    floats = np.array(bits, np.uint32).view(np.float32)
    rounded = np.nan_to_num(floats, posinf=np.inf, neginf=-np.inf).astype(ml_dtypes.bfloat16)
    expected = np.where(np.isnan(floats), 0x7FFF, rounded.view(np.uint16))

    def storing(values):
        body = "".join(f"y[{i}] = {value};\n" for i, value in enumerate(values))
        write_project(tmp_path, {"k": CONSTANTS % body})
        return instructions(tmp_path, ["sm_75", "sm_80"])["sm_75"]

    converted = storing(f"__bfloat16_as_ushort(__uint_as_float({x}u))" for x in bits)
    assert read == {"sm_80"}
    assert converted == storing(expected)
    assert converted != storing([*expected[:-1], 0x7FFE])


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

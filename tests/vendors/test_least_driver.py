"""The oldest driver that the manifest names for each code object."""

import json

from projects import build, write_project

KERNEL = """
{#---
args:
  y: out f32[1]
launch: {block: 1, grid: 1}
---#}
{{ kernel }} { y[0] = 1; }
"""


def drivers(folder, targets, *options, kernel=KERNEL):
    out = build(write_project(folder, {"k": kernel}, ", ".join(targets)), *options)
    records = json.loads((out / "manifest.json").read_text())["code_objects"]
    return {record["target"]: record["least_driver"] for record in records}


def test_amd_code_needs_a_rocm_that_knows_its_processor(tmp_path):
    right = {
        "gfx90a": "ROCm 5.7",
        "gfx1151": "ROCm 6.1",
        "gfx1201": "ROCm 6.2",
        "gfx11-generic": "ROCm 6.4",
        "gfx950": "ROCm 7.0",
        "gfx1250": "ROCm 7.14",
    }
    assert drivers(tmp_path, right) == right


def test_a_cubin_of_cuda_12_needs_a_driver_that_knows_its_processor(tmp_path):
    right = {
        "sm_90a": "CUDA 12.0 (525)",
        "sm_100": "CUDA 12.8 (570)",
        "sm_103": "CUDA 12.9 (575)",
        "sm_120f": "CUDA 12.9 (575)",
    }
    assert drivers(tmp_path, right, "--toolchain", "nvidia=nvrtc12") == right


def test_ptx_states_the_oldest_version_that_has_its_instructions(tmp_path):
    """The compiler is CUDA 12.9, whose own version is 8.8."""
    options = ("--toolchain", "nvidia=nvrtc12")
    right = {"compute_70": "CUDA 12.0 (525)", "compute_120": "CUDA 12.8 (570)"}
    assert drivers(tmp_path / "plain", right, *options) == right
    # This register came with PTX 8.1.
    newer = 'unsigned n; asm("mov.u32 %0, %%aggr_smem_size;" : "=r"(n)); y[0] = n;'
    kernel = KERNEL.replace("y[0] = 1;", newer)
    found = drivers(tmp_path / "newer", ["compute_90"], *options, kernel=kernel)
    assert found == {"compute_90": "CUDA 12.1 (530)"}

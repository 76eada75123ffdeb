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

"""`sim:<target>`, and how `warpbuild test` covers a project's GPUs with it."""

import pytest
from projects import build, load, warpbuild, write_project
from sample_kernels import fill

PER_TARGET = """
    {#---
    args:
      depth: i32 = 1
      y: out i32[4]
    constants:
      tile: {default: 1, amd: 2, gfx942: 3}
    let:
      is_amd: 1 if target.vendor == "amd" else 0
    launch: {block: [1, 1, depth], grid: 1}
    ---#}
    {{ kernel }} {
      y[0] = {{ tile }}, y[1] = is_amd, y[2] = {{ target.max_shared_bytes }}, y[3] = warpSize;
    }
"""


def test_a_stand_in_has_the_real_targets_constants_and_limits(tmp_path):
    targets = "sim64, sim:gfx942, sim:gfx1100, sim:sm_86+ptx"
    out = build(write_project(tmp_path, {"facts": PER_TARGET}, targets))
    library = load(out)

    def facts(target, depth=1):
        with library.use(target):
            return list(library.facts(depth))

    assert facts("sim64") == [1, 0, 160 << 10, 64]
    assert facts("sim:gfx942") == [3, 1, 64 << 10, 64]
    assert facts("sim:gfx1100", depth=65) == [2, 1, 64 << 10, 32]
    assert facts("sim:sm_86") == [1, 0, 99 << 10, 32]
    with pytest.raises(ValueError, match=r"block\.z is 65; sim:sm_86 allows 1 to 64"):
        facts("sim:sm_86", depth=65)
    assert "do not check each access" in warpbuild("test", tmp_path, "--built", out).err


@pytest.mark.parametrize(
    ("target", "expected"),
    [("sim:sim32", "'sim32' is already a simulator"), ("sim:gfx94", "unknown target 'gfx94'")],
)
def test_a_stand_in_needs_a_real_target(tmp_path, target, expected):
    result = warpbuild("build", write_project(tmp_path, {"facts": PER_TARGET}, target))
    assert f"targets.yaml:3: error: {expected}" in result.err


def test_each_distinct_configuration_is_run_or_named(tmp_path):
    builtin = '{% if target.vendor == "amd" %}__builtin_amdgcn_s_sleep(1);{% endif %} y[0] = 1;'
    templates = {
        "tuned": fill(
            "y[0] = {{ tile }} / {{ tile }};", "constants: {tile: {default: 1, gfx942: 2}}\n"
        ),
        "mistuned": fill("y[0] = {{ tile }};", "constants: {tile: {default: 1, gfx942: 2}}\n"),
        "vendor": fill(f"{builtin}\n#ifdef WB_NVIDIA\n#endif"),
    }
    result = warpbuild("test", write_project(tmp_path, templates, "sm_80, sm_90, gfx90a, gfx942"))
    assert (
        "  sim32 (for sm_80, sm_90): 1 of 1 variants ran\n"
        "  sim64 (for gfx90a): 1 of 1 variants ran\n"
        "  sim:gfx942: 1 of 1 variants ran\n"
    ) in result.out
    assert result.out.endswith("  sim64: 1 of 1 variants ran\n2 passed, 1 failed.\n")
    assert "y[0] is 1 on sim64, and 2 on sim:gfx942" in result.err
    assert "vendor.cu.j2:7: note: vendor cannot be simulated: " in result.err
    assert "\n  for gfx90a, gfx942\n" in result.err
    assert "vendor.cu.j2:8: note: no simulator runs the code for WB_NVIDIA" in result.err


@pytest.mark.parametrize("targets", ["sm_90", "gfx942"])
def test_a_32_bit_mask_is_an_error_and_not_a_gap(tmp_path, targets):
    project = write_project(
        tmp_path, {"masked": fill("y[0] = __shfl_sync(0xffffffff, 1, 0);")}, targets
    )
    result = warpbuild("test", project)
    assert result.status == 1
    assert "masked.cu.j2:7: error: " in result.err


def test_a_project_that_no_simulator_runs_does_not_pass(tmp_path):
    project = write_project(tmp_path, {"vendor": fill("__builtin_amdgcn_s_sleep(1);")}, "gfx942")
    result = warpbuild("test", project)
    assert (result.status, result.out.splitlines()[-1]) == (1, "0 passed, 0 failed, 1 not tested.")

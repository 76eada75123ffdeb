"""`sim:<target>`, and how `warpbuild test` covers a project's GPUs with it."""

import re

import pytest
from projects import REPOSITORY, build, load, warpbuild, write_project
from sample_kernels import fill

pytestmark = pytest.mark.slow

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
    assert result.out.endswith("  sim64: 1 of 1 variants ran\n1 passed, 1 failed, 1 unproven.\n")
    assert "y[0] is 1 on sim64, and 2 on sim:gfx942" in result.err
    assert "vendor.cu.j2:7: unproven: no simulator ran the code for gfx90a, gfx942\n" in result.err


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
    assert (result.status, result.out.splitlines()[-1]) == (1, "0 passed, 0 failed, 1 unproven.")


MACROS = (
    *("__CUDA_ARCH__", "__CUDACC__", "__CUDACC_RTC__", "__NVCC__", "__CUDACC_VER_MAJOR__"),
    *("__CUDA_ARCH_FEAT_SM90_ALL", "__NVPTX__", "__HIP__", "__HIPCC__", "__HIP_DEVICE_COMPILE__"),
    *("__AMDGCN__", "__GFX9__", "__GFX11__", "__gfx942__", "__gfx1100__", "__HIP_PLATFORM_AMD__"),
    *("USE_ROCM", "ON_CUDA"),
)


@pytest.mark.parametrize("target", ["sm_80", "sm_90a", "gfx942", "gfx1100"])
def test_a_stand_in_has_the_macros_of_the_real_compiler(tmp_path, target):
    warnings = "".join(f'#ifdef {name}\n#warning "has {name}"\n#endif\n' for name in MACROS)
    warnings += '#if __CUDA_ARCH__ == 900\n#warning "has 900"\n#endif\n'

    def defined(name):
        project = write_project(
            tmp_path / name.replace(":", "_"),
            {"asks": fill("y[0] = 1;", "includes: [asks.cuh]\n")},
            name,
            files={"templates/asks.cuh": warnings},
            keys="flags: {amd: [-DUSE_ROCM], nvidia: [-DON_CUDA=1]}",
        )
        result = warpbuild("build", project)
        assert result.status == 0, result.err
        return set(re.findall(r'warning: .*"has (\w+)"', result.err))

    real = defined(target)
    assert len(real) >= 5
    assert defined(f"sim:{target}") == real


LANES = """
    #if CONDITION
    #define LANES 64
    #else
    #define LANES 32
    #endif
    __global__ void total(const float *x, float *y) {
      for (int c = threadIdx.x; c < 128; c += LANES) atomicAdd(y, x[c]);
    }
"""
TOTAL = """
    {#---
    KEY: [total.cuh]
    args: {x: "in f32[128]", y: "out zeroed f32[1]"}
    launch: {block: BLOCK, grid: 1}
    ---#}
    {{ kernel }} { total(x, y); }
"""


@pytest.mark.parametrize(
    ("key", "condition"),
    [
        ("includes", "defined(USE_ROCM) && defined(__GFX9__)"),
        ("includes", "defined(WB_AMD) && !defined(WB_SIM)"),
        ("sources", "defined(__gfx942__)"),
    ],
)
def test_a_header_that_differs_gets_a_run_of_its_own(tmp_path, key, condition):
    template = TOTAL.replace("KEY", key)
    project = write_project(
        tmp_path,
        {"sound": template.replace("BLOCK", "warp_size"), "wrong": template.replace("BLOCK", "32")},
        "sm_90, gfx942, sim64",
        files={"templates/total.cuh": LANES.replace("CONDITION", condition)},
        keys="flags: {amd: [-DUSE_ROCM]}",
    )
    result = warpbuild("test", project, "-j", 1)
    assert re.fullmatch(
        r"sound: passed \d+ calls\n  sim32 \(for sm_90\): .*\n  sim:gfx942: .*\n"
        r"  note: sim64 did not run, .*\nwrong: failed\n1 passed, 1 failed.\n",
        result.out,
    )


def test_assembly_under_the_vendors_guard_is_a_gap_and_the_rest_is_tested(tmp_path):
    body = '#ifdef WB_NVIDIA\nfloat v; asm("mov.f32 %0, 0f3f800000;" : "=f"(v)); y[0] = v;\n'
    template = fill(
        body + "#else\ny[0] = {{ n }};\n#endif", "constants: {n: {default: 1, sm_80: N}}\n"
    )
    templates = {"sound": template.replace(": N", ": 1"), "wrong": template.replace(": N", ": 2")}
    files = {f"templates/{name}.test.py": "accepted_gaps = ['target nvidia']" for name in templates}
    project = write_project(tmp_path, templates, "sm_80, sim:sm_90", files=files)
    result = warpbuild("test", project, "-j", 1)
    assert result.out.endswith("  accepted: target nvidia\nwrong: failed\n1 passed, 1 failed.\n")
    assert "y[0] is 1 on sim32, and 2 on sim:sm_80" in result.err
    library = load(build(project))
    with library.use("sim:sm_90"):
        assert list(library.sound()) == [1]


def test_a_condition_that_only_the_real_compiler_can_decide_is_a_gap(tmp_path):
    body = "#if __has_builtin(__builtin_amdgcn_s_sleep)\ny[0] = 2;\n#else\ny[0] = 1;\n#endif"
    result = warpbuild("test", write_project(tmp_path, {"asks": fill(body)}, "gfx942"))
    assert "asks.cu.j2:7: unproven: no simulator ran the code for gfx942" in result.err


def test_the_libraries_compile_under_a_gpus_macros(tmp_path):
    build(REPOSITORY / "tests/support/libraries", "--targets", "sim:sm_90,sim:gfx942", out=tmp_path)
    assert load(tmp_path).targets == ("sim:sm_90", "sim:gfx942")

"""Lists of targets as people and other tools spell them, and which list a build takes."""

import json
import sys

import pytest
from projects import REPOSITORY, build, warpbuild, write_project
from standins import SOURCES
from tools import cc, run

from warpbuild.model.spec import Overrides, load_project
from warpbuild.model.targets.processors import PROCESSORS
from warpbuild.model.targets.products import PRODUCTS
from warpbuild.model.targets.spellings import GROUPS

KERNEL = """
{#---
args:
  y: out f32[n]
launch: {block: 32, grid: 1}
---#}
{{ kernel }} { y[0] = 1; }
"""
LISTED = "sm_80, sm_90, gfx942, sim32, sim:sm_90"


def resolved(*words):
    result = warpbuild("targets", *words, "--json")
    assert result.status == 0, result.err
    return " ".join(
        target["name"] + "+ptx" * (target["ptx"] and target["name"].startswith("sm_"))
        for target in json.loads(result.out)
    )


def refusal(*words):
    result = warpbuild(*words)
    assert (result.status, result.out) == (1, "")
    return result.err


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(write_project(tmp_path, {"k": KERNEL}, LISTED))
    return tmp_path


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("8.6 86 sm_86 SM86 Sm_86 86-real sm_8.6", "sm_86"),
        ("9.0a;90A,sm_90a", "sm_90a"),
        ("8.0+PTX\t8.0\r\ncompute_80", "sm_80+ptx"),
        ("compute_90 90-virtual", "compute_90"),
        ("10.0 100f 12.0", "sm_100 sm_100f sm_120"),
        ("Ampere", "sm_80 sm_86+ptx"),
        ("Ampere+Tegra hopper+PTX", "sm_87 sm_90+ptx"),
        ("GFX90A:XNACK+:sramecc- gfx90a:sramecc-:xnack+", "gfx90a:sramecc-:xnack+"),
        ("gfx110X-all", "gfx1100 gfx1101 gfx1102 gfx1103"),
        ("dcgpu-all", "gfx908 gfx90a gfx942 gfx950 gfx1250"),
        ("gfx11-generic,,;\u00a0sim32;", "gfx11-generic sim32"),
        ("MI300X H100 mi250:xnack+", "gfx942 sm_90 gfx90a:xnack+"),
        ("AMD Radeon RX 7900 XTX GeForce RTX-4090 Radeon VII 86", "gfx1100 sm_89 gfx906 sm_86"),
        ("NVIDIA H100 80GB HBM3 NVIDIA A100-SXM4-80GB A6000 100", "sm_90 sm_80 sm_86 sm_100"),
        ("NVIDIA GeForce RTX 4070 Ti SUPER RTX 3090+PTX", "sm_89 sm_86+ptx"),
        ("\ufeff'8.0' \"sim:RTX 4090\"", "sm_80 sim:sm_89"),
        ("sim:MI300X SIM:gfx120X-all sim:8.0+ptx", "sim:gfx942 sim:gfx1200 sim:gfx1201 sim:sm_80"),
    ],
)
def test_spellings(project, text, targets):
    assert resolved(text) == targets
    (project / "targets.yaml").write_text(f"name: lib\ntargets: {json.dumps(text)}\n")
    assert resolved() == targets


def test_every_group_and_product_resolves():
    for name in GROUPS:
        assert resolved(name)
    for name, processor in PRODUCTS.items():
        assert resolved(name.upper()) == processor


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("sm_90 gxf1032", "Did you mean 'gfx1032'?"),
        ("942", "Did you mean 'gfx942'?"),
        ("Ampre", "Did you mean 'ampere'?"),
        ("gfx110X", "Did you mean 'gfx110x-all'?"),
        ("gfx11", "Did you mean 'gfx11-generic'?"),
        ("12", "Did you mean 'sm_120'?"),
        ("4090", "Did you mean 'rtx4090'?"),
        ("gfx90a-xnack+", "Did you mean 'gfx90a:xnack+'?"),
        ("gfx940", "MI300 is gfx942"),
        ("gfx803", "too old"),
        ("3.5", "too old"),
        ("H100 80GB 40", "unknown target '40'"),
        ("8.5", "unknown target '8.5'"),
        ("RTX 9999", "unknown target 'RTX'"),
        ("all", "only alone, in CMAKE_CUDA_ARCHITECTURES"),
        ("86-real+ptx", "both for PTX and for none"),
        ("sim:sim:sm_90", "unknown target"),
        (" ; ", "names no target"),
    ],
)
def test_no_entry_is_dropped(text, part):
    assert part in refusal("targets", text)


def test_the_listing(tmp_path, monkeypatch):
    assert json.loads(warpbuild("targets", "MI300X", "--json").out) == [
        {
            "name": "gfx942",
            "vendor": "amd",
            "warp_size": 64,
            "max_shared_bytes": 65536,
            "ptx": False,
            "from": "the command line",
        }
    ]
    assert warpbuild("targets", "8.0+PTX").out.splitlines()[2].split()[:2] == ["sm_80+ptx", "32"]
    monkeypatch.chdir(tmp_path)
    assert resolved().split() == resolved("--all").split() == list(PROCESSORS)
    monkeypatch.setenv("GPU_TARGETS", "gfx90a")
    assert resolved() == "gfx90a"


@pytest.mark.parametrize(
    ("variables", "targets"),
    [
        ({"TORCH_CUDA_ARCH_LIST": "8.6 9.0a+PTX"}, "gfx942 sim32 sim:sm_90 sm_86 sm_90a+ptx"),
        ({"TORCH_CUDA_ARCH_LIST": '"8.6"'}, "gfx942 sim32 sim:sm_90 sm_86"),
        (
            {"CMAKE_CUDA_ARCHITECTURES": "80;86-real;90-virtual", "TORCH_CUDA_ARCH_LIST": "7.5"},
            "gfx942 sim32 sim:sm_90 sm_80+ptx sm_86 compute_90",
        ),
        (
            {"CMAKE_CUDA_ARCHITECTURES": "all-major"},
            "gfx942 sim32 sim:sm_90 sm_75 sm_80 sm_90 sm_100 sm_110 sm_120+ptx",
        ),
        (
            {"CMAKE_CUDA_ARCHITECTURES": "OFF", "GPU_TARGETS": " "},
            "sm_80 sm_90 gfx942 sim32 sim:sm_90",
        ),
        ({"PYTORCH_ROCM_ARCH": "gfx90a;gfx1100"}, "sm_80 sm_90 sim32 sim:sm_90 gfx90a gfx1100"),
        (
            {"PYTORCH_ROCM_ARCH": "gfx90a", "GPU_TARGETS": "gfx908"},
            "sm_80 sm_90 sim32 sim:sm_90 gfx908",
        ),
        (
            {"CMAKE_HIP_ARCHITECTURES": "gfx950", "GPU_TARGETS": "gfx908"},
            "sm_80 sm_90 sim32 sim:sm_90 gfx950",
        ),
    ],
)
def test_a_variable_replaces_only_its_vendors_targets(project, monkeypatch, variables, targets):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert resolved() == targets


@pytest.mark.parametrize(
    ("value", "part"), [("gxf1032", "Did you mean 'gfx1032'?"), ("90a", "sm_90a is not an AMD")]
)
def test_a_mistake_in_a_variable_names_it(project, monkeypatch, value, part):
    monkeypatch.setenv("PYTORCH_ROCM_ARCH", value)
    message = refusal("build")
    assert "in PYTORCH_ROCM_ARCH: " in message
    assert part in message
    assert resolved("sim32") == "sim32"


def test_a_variable_that_is_not_read_gets_a_note(project, monkeypatch):
    monkeypatch.setenv("AMDGPU_TARGETS", "gfx90a")
    assert warpbuild("targets").err == "AMDGPU_TARGETS is ignored: set GPU_TARGETS.\n"
    monkeypatch.setenv("GPU_TARGETS", "gfx942")
    assert warpbuild("targets").err == ""


def test_a_build_follows_the_variables_and_says_so(tmp_path, monkeypatch):
    def built(*options):
        result = warpbuild("build", project, *options)
        assert result.status == 0, result.err
        return json.loads((project / "build/manifest.json").read_text())["targets"], result.out

    project = write_project(tmp_path, {"k": KERNEL}, "gfx942, sim32")
    build(project)
    assert "Targets from targets.yaml: gfx942 sim32\n" in built()[1]
    monkeypatch.setenv("GPU_TARGETS", "gfx1100")
    monkeypatch.setenv("PYTORCH_ROCM_ARCH", "gfx90a")
    targets, out = built()
    assert targets == ["sim32", "gfx1100"]
    assert (
        "Targets from targets.yaml: sim32\nTargets from GPU_TARGETS: gfx1100\n"
        "GPU_TARGETS replaces gfx942 of targets.yaml.\n"
        "PYTORCH_ROCM_ARCH is ignored: GPU_TARGETS comes first.\n"
    ) in out
    targets, out = built("--targets", "Instinct MI300X", "--targets", "SIM32")
    assert targets == ["gfx942", "sim32"]
    assert "GPU_TARGETS is ignored: --targets comes first." in out


def test_a_release_takes_targets_yaml_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.9")
    keys = "release: {targets: [H100], required_devices: [RTX 4090]}"
    project = write_project(tmp_path, {"k": KERNEL}, "native", keys=keys)
    assert "no code for the required device sm_89\n" in refusal("release", project)
    write_project(tmp_path, {}, "native")
    assert "must not depend on this machine" in refusal("release", project)


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Installs stand-in drivers whose devices are there from the start."""

    def install(vendor, variable, devices):
        calls = "".join(f'standin_add_device("{device}", 32, 0);' for device in devices)
        source = tmp_path / f"{vendor}-{len(devices)}.c"
        start = f"__attribute__((constructor)) static void plug_in(void) {{ {calls} }}"
        source.write_text(f'#include "{SOURCES / vendor}.c"\n{start}\n')
        cc("-shared", "-fPIC", "-DROCM=6", source, "-o", source.with_suffix(".so"))
        monkeypatch.setenv(variable, str(source.with_suffix(".so")))

    def plug(nvidia, amd):
        install("cuda", "WARPBUILD_CUDA_DRIVER", nvidia)
        install("hip", "WARPBUILD_HIP_RUNTIME", amd)

    return plug


def test_native_is_the_gpus_of_this_machine(tmp_path, monkeypatch, plug_in):
    project = write_project(tmp_path, {"k": KERNEL}, "native, sim32")
    monkeypatch.chdir(project)
    plug_in(["sm_100", "sm_86", "sm_86"], ["gfx90a:sramecc+:xnack-"])
    assert resolved() == "gfx90a sm_86 sm_100 sim32"
    build(project)
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "native")
    assert resolved() == "gfx90a sim32 sm_86 sm_100+ptx"

    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST")
    plug_in([], [])
    message = refusal("build")
    assert message.startswith("targets.yaml:3: error: 'native' finds no GPU on this machine")
    assert "Name the GPUs to build for" in message
    assert [
        target.name for target in load_project(project, Overrides(targets=["sim64"])).targets
    ] == ["sim64"]


@pytest.mark.slow
def test_cmake_passes_its_variables_and_the_environment(tmp_path, monkeypatch):
    lists = f"""
        cmake_minimum_required(VERSION 3.25)
        project(demo LANGUAGES NONE)
        find_package(warpbuild CONFIG REQUIRED PATHS "{REPOSITORY}/cmake")
        warpbuild_add_library(listed PYTHON)
        warpbuild_add_library(given PYTHON TARGETS 8.6+PTX "RX 7900 XTX")
    """
    project = write_project(tmp_path, {"k": KERNEL}, LISTED, files={"CMakeLists.txt": lists})
    monkeypatch.setenv("PYTORCH_ROCM_ARCH", "gfx90a;gfx1100")
    options = ("-DCMAKE_CUDA_ARCHITECTURES=86;90-real", f"-DWARPBUILD_PYTHON={sys.executable}")
    run("cmake", "-S", project, "-B", tmp_path / "out", *options)
    monkeypatch.setenv("PYTORCH_ROCM_ARCH", "gfx908")
    out = run("cmake", "--build", tmp_path / "out")
    assert "Targets from CMAKE_CUDA_ARCHITECTURES: sm_86+ptx sm_90\n" in out
    assert "Targets from PYTORCH_ROCM_ARCH: gfx90a gfx1100\n" in out
    assert "Targets from TARGETS: sm_86+ptx gfx1100\n" in out

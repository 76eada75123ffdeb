"""Building with the user's own compilers, and with CUDA 12."""

import hashlib
import json
import os
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from projects import REPOSITORY, build, load, warpbuild, write_files, write_project
from standins import code_objects
from tools import missing, program, run

from warpbuild.build.compile import compile_sources
from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.build.resources import Resources
from warpbuild.engine.cache import Cache
from warpbuild.model.spec import Overrides, load_project

pytestmark = pytest.mark.slow

KERNEL = """
{#---
args:
  x: in f32[n]
  y: out f32[n]
  calls: out zeroed i64[]
includes: [helper.h]
launch: {block: warp_size, grid: 1}
---#}
{{ kernel }} {
  y[threadIdx.x] = wb::warp_sum(helper(x[threadIdx.x]));
  atomicAdd(calls, 1);
}
"""
HELPER = """
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <cuda_fp16.h>
#include <hip/hip_runtime.h>
static_assert(std::is_same_v<std::int64_t, long long>);
__device__ inline float helper(float x) { return std::tanh(x) + float(half(x)); }
"""
ONLY_NVCC = "#if defined(WB_NVIDIA) && defined(__CUDACC_RTC__)\n#error NVRTC\n#endif\n"


def project(folder, targets, toolchain="", helper=HELPER):
    files = {"templates/helper.h": helper}
    keys = f"toolchain: {{{toolchain}}}"
    return write_project(folder, {"k": KERNEL}, targets, files=files, keys=keys)


def records(out):
    return {r["target"]: r for r in json.loads((out / "manifest.json").read_text())["code_objects"]}


def refusal(*words):
    result = warpbuild("build", *words)
    assert result.status == 1
    return result.err


def script(path, text):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)
    return path


@pytest.fixture
def nvcc():
    installed = Path("/usr/local/cuda/bin/nvcc")
    return installed if installed.exists() else Path(program("nvcc"))


@pytest.fixture
def rocm(tmp_path, monkeypatch):
    """Debian's device libraries, laid out as ROCm is."""
    libraries = next(Path("/usr/lib").glob("*/amdgcn"), None) or missing("rocm-device-libs")
    root = write_files(tmp_path / "rocm", {"include/vendor/factor.h": "#define VENDOR 1\n"})
    (root / "amdgcn").symlink_to(libraries)
    monkeypatch.setenv("ROCM_PATH", str(root))
    return root


def test_nvcc(tmp_path, monkeypatch, nvcc):
    monkeypatch.setenv("CUDA_HOME", str(nvcc.resolve().parent.parent))
    folder = tmp_path / 'a "b" $(c) `d`'
    out = build(project(folder, "sm_90+ptx", "nvidia: nvcc", ONLY_NVCC + HELPER))
    assert records(out)["sm_90"]["registers"] > 0
    assert records(out)["compute_90"]["least_driver"].startswith("CUDA 1")
    assert "NVRTC" in refusal(folder, "--toolchain", "nvidia=nvrtc")


def test_nvccs_errors_have_the_users_lines(tmp_path, monkeypatch, nvcc):
    monkeypatch.chdir(project(tmp_path, "sm_90", f"nvidia: {nvcc}", HELPER.replace("(x))", "(z))")))
    assert refusal().startswith("templates/helper.h:7: error: ")
    project(tmp_path, "sm_90", f"nvidia: {nvcc}")
    write_files(tmp_path, {"templates/k.cu.j2": KERNEL.replace("(calls", "(cals")})
    assert refusal().startswith("templates/k.cu.j2:11: error: ")
    assert "sm_107 needs CUDA 13.4 or later" in refusal("--targets", "sm_107")


@pytest.mark.parametrize("compiler", ["nvrtc", pytest.param("nvcc", marks=pytest.mark.slow)])
def test_line_information_is_reproducible_and_holds_no_path(tmp_path, request, compiler):
    toolchain = f"nvidia: {request.getfixturevalue('nvcc') if compiler == 'nvcc' else compiler}"
    hashes = []
    for folder in (tmp_path / "one", tmp_path / "a longer/name"):
        project(folder, "sm_90+ptx, sm_100, gfx942", toolchain)
        with (folder / "targets.yaml").open("a") as file:
            file.write("\nflags: {nvidia: [-lineinfo], amd: [-g]}\n")
        sources = render(plan(load_project(folder)), folder)
        resources = Resources(cache=Cache(folder / "cache"))
        objects = compile_sources(sources, folder, resources).objects
        hashes.append([hashlib.sha256(code.code).digest() for code in objects])
        for code in objects:
            assert b"helper.h" in code.code
            for path in (tempfile.gettempdir(), REPOSITORY, sys.prefix, "/usr/local"):
                assert os.fsencode(f"{path}/") not in code.code
    assert hashes[0] == hashes[1]


def test_cuda_12(tmp_path):
    folder = project(tmp_path, "V100, 8.0+PTX")
    assert "sm_70 needs CUDA 12.0 to 12.9.\n  Set `toolchain: {nvidia: nvrtc12}`" in refusal(folder)
    out = build(folder, "--toolchain", "nvidia=nvrtc12")
    assert records(out)["sm_70"]["least_driver"] == "CUDA 12.0 (525)"
    assert records(out)["compute_80"]["least_driver"].startswith("CUDA 12.")
    assert "sm_70" in run("cuobjdump", "--list-elf", out / "lib/liblib.so")
    for packed in code_objects(out).values():
        (flags,) = struct.unpack_from("<Q", packed, 16 + 40)
        assert flags & 0xA000 == 0x2000, "compressed, but not with zstd"
    message = refusal(folder, "--toolchain", "nvidia=nvrtc12", "--targets", "sm_110")
    assert "sm_110 needs CUDA 13.0 or later" in message


def test_llvms_clang(tmp_path, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "absent"))
    clang = program("clang-22")
    folder = project(tmp_path, "gfx942, gfx11-generic", f"amd: {clang}")
    out = build(folder)
    assert [record["warp_size"] for record in records(out).values()] == [64, 32]
    version = run(clang, "--version").splitlines()[0]
    assert all(version.encode() in code for code in code_objects(out).values())
    assert "needs clang 23 or later" in refusal(folder, "--targets", "gfx12-5-generic")


def test_rocms_math_library_and_headers(tmp_path, rocm):
    calls_rocm = 'extern "C" __device__ float __ocml_j0_f32(float);\n#include <vendor/factor.h>\n'
    helper = calls_rocm + HELPER.replace("std::tanh(x)", "__ocml_j0_f32(x) * VENDOR")
    folder = project(tmp_path / "p", "gfx90a", f"amd: {program('clang-22')}", helper)
    first = records(build(folder))["gfx90a"]["sha256"]
    (rocm / "include/vendor/factor.h").write_text("#define VENDOR 2\n")
    assert records(build(folder))["gfx90a"]["sha256"] != first

    def code_of(call):
        project(folder, "gfx90a", "amd: clang-22", HELPER.replace("std::tanh", call))
        record = records(build(folder))["gfx90a"]
        return record["size"], record["registers"]

    assert code_of("std::tgamma") == code_of("__ocml_tgamma_f32")
    assert "Set ROCM_PATH to a ROCm that has" in refusal(folder, "--targets", "gfx1201")


def test_the_systems_c_compiler(tmp_path):
    script(tmp_path / "tools/cc", f'exec "{program("gcc")}" "$@"')
    out = build(project(tmp_path, "sim32, gfx942", "host: tools/cc"))
    assert b"GCC: (" in (out / "lib/liblib.so").read_bytes()
    lib = load(out)
    with lib.use("sim32"):
        y, calls = lib.k(np.ones(32, np.float32))
    assert (y[0], calls) == (pytest.approx(32 * (np.tanh(1) + 1)), 32)
    assert load_project(tmp_path, Overrides(for_release=True)).keys.toolchain.host == "zig"

    script(tmp_path / "tools/cc", "echo sparc-linux-gnu")
    assert "compiles for 'sparc-linux-gnu'" in refusal(tmp_path)


def test_a_new_version_of_the_compiler_compiles_again(tmp_path, monkeypatch):
    def compiled_with(version):
        answer = f'[ "$1" = --version ] && echo "clang version 22.{version}" && exit'
        script(tmp_path / "rocm/llvm/bin/clang", f'{answer}\nexec "{program("clang-22")}" "$@"')
        return "compiled 1 of 1" in warpbuild("build", tmp_path).out

    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    project(tmp_path, "gfx942", "amd: clang")
    first = os.urandom(8).hex()
    assert [compiled_with(v) for v in (first, first, first + "1")] == [True, False, True]


@pytest.mark.parametrize(
    ("toolchain", "part"),
    [
        ("nvidia: nvrct", "cannot find the compiler 'nvrct' in"),
        ("nvidia: nvrct", "Did you mean 'nvrtc'?"),
        ("nvidia: nvcc", "/absent/bin (CUDA_HOME)"),
        ("nvidia: ./old", "is not an nvcc of CUDA 12 or later"),
        ("amd: ./old", "is not clang 18 or later, but 'clang version 14.0'"),
        ("amd: bin/clang", "cannot find the compiler"),
        ("hip: rocm", "Also set `amd: clang`"),
        ("hip: rcom", "Did you mean 'rocm'?"),
        ("nvida: nvcc", "Did you mean 'nvidia'?"),
    ],
)
def test_a_wrong_choice(tmp_path, monkeypatch, toolchain, part):
    monkeypatch.chdir(project(tmp_path, "sm_90, gfx942", toolchain))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "absent"))
    script(tmp_path / "old", "echo clang version 14.0; echo release 11.8, V11.8.89")
    message = refusal()
    assert message.startswith("targets.yaml:4: error: ")
    assert part in message


def test_a_wrong_option(tmp_path):
    project(tmp_path, "sim32")
    assert "nvidia=nvcc,amd=clang" in refusal(tmp_path, "--toolchain", "nvcc")
    assert "Did you mean 'host'?" in refusal(tmp_path, "--toolchain", "amd=zig,hots=cc")
    assert "is a C++ compiler" in refusal(tmp_path, "--toolchain", f"host={program('g++')}")


@pytest.mark.parametrize("vendor", ["nvcc", "nvrtc12", "clang"])
def test_the_whole_device_api_compiles(tmp_path, request, vendor):
    if vendor == "clang":
        request.getfixturevalue("rocm")
        options = ("--targets", "gfx90a", "--toolchain", f"amd={program('clang-22')}")
    elif vendor == "nvcc":
        options = ("--targets", "sm_90", "--toolchain", f"nvidia={request.getfixturevalue('nvcc')}")
    else:
        options = ("--targets", "sm_70", "--toolchain", "nvidia=nvrtc12")
    build(REPOSITORY / "tests/support/conformance", *options, out=tmp_path)

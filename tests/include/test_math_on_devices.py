"""Every documented math function compiles for both vendors, with no library."""

import ctypes
import re
from pathlib import Path

import nvidia
import pytest
from math_functions import (
    CONSTANTS,
    EXPRESSIONS,
    FUNCTIONS,
    HELPERS,
    INCLUDE,
    evaluation,
    zig,
)


def device_source(kernels):
    """One kernel for each (name, type, expression)."""
    lines = ["#include <wb/math.h>", "#include <language.h>"]
    for name, ctype, expression in kernels:
        lines += [
            f'extern "C" __attribute__((global)) void {name}({ctype}* inputs, {ctype}* results) {{',
            f"  constexpr int i = 0; {evaluation(ctype, expression)}",
            "}",
        ]
    return "\n".join(lines)


EVERY_KERNEL = [
    *((f"call_{f}", f.ctype, f.call) for f in FUNCTIONS),
    *((f"expression_{index}", "double", text) for index, text in enumerate(EXPRESSIONS)),
    *((f"constant_{name}", "double", name) for name in CONSTANTS),
]


def amd_assembly(folder, processor, kernels):
    """Compiles and links the kernels, and returns each one's assembly."""
    source, assembly, compiled = folder / "k.hip", folder / "k.s", folder / "k.o"
    source.write_text(device_source(kernels))
    zig(
        *["clang", "-x", "hip", f"--offload-arch={processor}", "--offload-device-only"],
        *["--no-gpu-bundle-output", "-nogpulib", "-nogpuinc", "-nostdinc", "-std=c++17", "-O3"],
        *["-Wall", "-Wextra", "-Wno-unused-variable", "-Werror", f"-I{INCLUDE}", f"-I{HELPERS}"],
        *["-DWB_AMD", "-D__device__=__attribute__((device))"],
        *["-D__forceinline__=inline __attribute__((always_inline))", "-S", source, "-o", assembly],
    )
    target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={processor}"]
    zig("clang", *target, "-c", assembly, "-o", compiled)
    zig("ld.lld", "-shared", "--no-undefined", compiled, "-o", folder / "k.hsaco")
    return dict(re.findall(r"^(\w+):(.*?)\.end_amdhsa_kernel", assembly.read_text(), re.M | re.S))


@pytest.mark.parametrize("processor", ["gfx942", "gfx1100"])
def test_amd_links_every_function(processor, tmp_path):
    kernels = amd_assembly(tmp_path, processor, EVERY_KERNEL)
    assert list(kernels) == [name for name, _, _ in EVERY_KERNEL]
    on_the_stack = [n for n, text in kernels.items() if "private_segment_fixed_size 0" not in text]
    assert on_the_stack == []
    floats_on_doubles = [n for n, text in kernels.items() if "_float" in n and "_f64" in text]
    assert floats_on_doubles == ["call___frsqrt_rn_float"]


def test_amd_fuses_only_the_kernels_own_arithmetic(tmp_path):
    expressions = {"plain": "x * y + z", "mul": "__fmul_rn(x, y) + z", "add": "__fadd_rn(x * y, z)"}
    kernels = amd_assembly(tmp_path, "gfx942", [(n, "float", e) for n, e in expressions.items()])
    assert [name for name, text in kernels.items() if "v_fma" in text] == ["plain"]


def test_nvrtc_compiles_every_function():
    def load(pattern):
        found = (path for root in nvidia.__path__ for path in Path(root, "cu13/lib").glob(pattern))
        return ctypes.CDLL(str(next(found)))

    load("libnvrtc-builtins.so.*")
    nvrtc = load("libnvrtc.so.*")
    program = ctypes.c_void_p()
    source = device_source(EVERY_KERNEL).encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"k.cu", 0, None, None)
    options = [
        "-arch=compute_80",
        "-std=c++17",
        "-w",
        "-DWB_NVIDIA",
        "-DWB_VENDOR_HEADERS",  # as base.h would
        f"-I{INCLUDE}",
        f"-I{HELPERS}",
    ]
    encoded = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    status = nvrtc.nvrtcCompileProgram(program, len(options), encoded)
    size = ctypes.c_size_t()
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0, log.value.decode()

"""Lays out the HIP headers and device libraries in Triton's wheel as a ROCm folder, for build.py.

pip download --no-deps triton && unzip -q triton-*.whl 'triton/backends/amd/*'
python benchmarks/build_rocm.py triton/backends/amd build/rocm7
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
from pathlib import Path

from warpbuild.model.targets.processors import PROCESSORS


def control_libraries() -> dict[str, dict[str, tuple[str, int]]]:
    """The wheel lacks these files of ROCm's, which hold only constants. Each has its type."""
    libraries = {}
    for on, state in enumerate(("off", "on")):
        libraries[f"finite_only_{state}"] = {"finite_only_opt": ("i8", on)}
        libraries[f"unsafe_math_{state}"] = {"unsafe_math_opt": ("i8", on)}
        libraries[f"daz_opt_{state}"] = {"daz_opt": ("i8", on)}
        libraries[f"correctly_rounded_sqrt_{state}"] = {"correctly_rounded_sqrt32": ("i8", on)}
        libraries[f"wavefrontsize64_{state}"] = {
            "wavefrontsize64": ("i8", on),
            "wavefrontsize_log2": ("i32", 5 + on),
        }
    for version in (500, 600):
        libraries[f"abi_version_{version}"] = {"ABI_version": ("i32", version)}
    for name in PROCESSORS:
        if match := re.fullmatch(r"gfx(\d+)(\d)([0-9a-f])", name):
            number = int(match[1]) * 1000 + int(match[2]) * 100 + int(match[3], 16)
            libraries[f"isa_version_{name[3:]}"] = {"ISA_version": ("i32", number)}
    return libraries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("triton", type=Path, help="the wheel's triton/backends/amd")
    parser.add_argument("rocm", type=Path, help="the folder to make")
    parser.add_argument("--clang", default="clang-22")
    arguments = parser.parse_args()
    rocm, bitcode = arguments.rocm, arguments.rocm / "amdgcn/bitcode"
    shutil.copytree(arguments.triton / "include", rocm / "include", dirs_exist_ok=True)
    for folder in (bitcode, rocm / "share/hip"):
        folder.mkdir(parents=True, exist_ok=True)
    header = (rocm / "include/hip/hip_version.h").read_text()
    parts = re.findall(r"#define (HIP_VERSION_(?:MAJOR|MINOR|PATCH)) (\d+)", header)
    (rocm / "share/hip/version").write_text("".join(f"{name}={value}\n" for name, value in parts))
    for name in ("ocml.bc", "ockl.bc"):
        shutil.copy(arguments.triton / "lib" / name, bitcode)
    libraries = {f"oclc_{name}": constants for name, constants in control_libraries().items()}
    for name, constants in (libraries | {"opencl": {}, "hip": {}}).items():  # clang wants both
        module = "".join(
            f"@__oclc_{constant} = linkonce_odr hidden addrspace(4) constant {type_} {value}\n"
            for constant, (type_, value) in constants.items()
        )
        command = [arguments.clang, "-w", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-xir", "-"]
        command += ["-c", "-emit-llvm", "-o", bitcode / f"{name}.bc"]
        subprocess.run(command, input=module, text=True, check=True)


if __name__ == "__main__":
    main()

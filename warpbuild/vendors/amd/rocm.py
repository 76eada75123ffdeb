"""Finds the user's clang, with ROCm's libraries and headers."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import fail
from ..programs import ask, digest_of_files, digest_of_program, find_program, first_line

__all__ = ["SystemClang", "find_clang", "hip_identity"]

_OLDEST_CLANG = 18  # the device header needs its scoped atomics


@dataclass(frozen=True)
class SystemClang:
    executable: Path
    major: int
    identity: list[str]
    own_headers: Path
    rocm_headers: Path | None
    device_libraries: Path | None


def find_clang(name: str) -> SystemClang:
    rocm = Path(os.environ.get("ROCM_PATH") or "/opt/rocm").absolute()
    remedy = "Install ROCm and set ROCM_PATH, or give the name or path of LLVM's clang."
    folders = [f"{rocm}/llvm/bin", f"{rocm}/lib/llvm/bin", *os.get_exec_path()]
    clang = find_program(name, folders, "", ("zig", "clang"), remedy)
    version = first_line(ask(clang, "--version"))
    match = re.search(r"clang version (\d+)", version)
    if not match or int(match[1]) < _OLDEST_CLANG:
        raise fail(f"{clang} is not clang {_OLDEST_CLANG} or later, but '{version}'", name, remedy)
    resources = Path(ask(clang, "-print-resource-dir").strip())
    places = (rocm / "amdgcn/bitcode", resources / "lib/amdgcn/bitcode")
    libraries = next((place for place in places if (place / "ocml.bc").is_file()), None)
    headers = rocm / "include" if (rocm / "include").is_dir() else None
    read = list(headers.rglob("*")) if headers else []
    read += libraries.glob("*.bc") if libraries else []
    identity = [version, f"ROCm files {digest_of_files(read)}", digest_of_program(clang, "*.cfg")]
    return SystemClang(clang, int(match[1]), identity, resources / "include", headers, libraries)


def hip_identity(clang: SystemClang, chosen_by: str) -> list[str]:
    """Checks for ROCm's HIP headers, and identifies the standard library that they include."""
    headers = clang.rocm_headers
    if not (headers and (headers / "hip/hip_bf16.h").is_file() and clang.device_libraries):
        remedy = "Set ROCM_PATH to the folder that holds include/hip and amdgcn/bitcode."
        raise fail("cannot find ROCm's HIP headers and device libraries", chosen_by, remedy)
    macros = ask(clang.executable, "-xc++", "-E", "-dM", "-include", "cstddef", os.devnull)
    versions = re.findall(r"^#define (_*(?:GLIBC\w*__|LIBCPP_VERSION) \d+)$", macros, re.MULTILINE)
    return sorted(versions)

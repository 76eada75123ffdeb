"""The user's own compilers: nvcc, clang with ROCm's libraries, and a C compiler."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..engine.cache import Cache, cache_dir, digest
from ..errors import fail, suggest
from .process import run_tool

__all__ = [
    "TOOLCHAIN_VARIABLES",
    "HostCompiler",
    "Nvcc",
    "SystemClang",
    "find_clang",
    "find_host_compiler",
    "find_nvcc",
    "hip_identity",
]

# They say where to look for a compiler that the user chose. None of them chooses one.
TOOLCHAIN_VARIABLES = ("CUDA_HOME", "ROCM_PATH")

_OLDEST_CUDA = 12
_OLDEST_CLANG = 18  # the device header needs its scoped atomics
_answers: dict[tuple[object, ...], str] = {}


@dataclass(frozen=True)
class Nvcc:
    executable: Path
    version: str  # as in 13.0.88
    identity: list[str]
    include_dirs: list[Path]


@dataclass(frozen=True)
class SystemClang:
    executable: Path
    major: int
    identity: list[str]
    own_headers: Path
    rocm_headers: Path | None
    device_libraries: Path | None


@dataclass(frozen=True)
class HostCompiler:
    executable: Path
    identity: list[str]


def find_nvcc(name: str) -> Nvcc:
    home = os.environ.get("CUDA_HOME")
    remedy = "Install the CUDA toolkit and set CUDA_HOME, or give the path of nvcc."
    folders = [f"{home}/bin"] if home else [*os.get_exec_path(), "/usr/local/cuda/bin"]
    where = f" in {home}/bin (CUDA_HOME)" if home else ""
    # Through a link, nvcc would miss the profile that lies beside it.
    nvcc = _program(name, folders, where, ("nvrtc", "nvrtc12", "nvcc"), remedy).resolve()
    match = re.search(r"release (\d+)\.\d+, V([\d.]+)", _ask(nvcc, "--version"))
    if not match or int(match[1]) < _OLDEST_CUDA:
        raise fail(f"{nvcc} is not an nvcc of CUDA {_OLDEST_CUDA} or later", name, remedy)
    steps = _ask(nvcc, "--dryrun", "-E", "-x", "cu", os.devnull)
    includes = re.findall(r'^#\$ INCLUDES=.*?"-I([^"]+)"', steps, re.MULTILINE)
    include = Path(includes[0] if includes else "/usr/include")
    patterns = ("cuda*.h*", "crt/*", "cccl/cuda/std/__cccl/version.h", "cuda/std/__cccl/version.h")
    headers = _contents(path for pattern in patterns for path in include.glob(pattern))
    # gcc preprocesses for nvcc, and supplies the standard headers.
    gcc = _first_line(_ask("gcc", "--version"))
    # pip installs the front end and the assembler apart from nvcc, each at its own version.
    parts = ("nvcc.profile", "cudafe++", "ptxas", "../nvvm/bin/cicc", "../nvvm/libdevice/*.bc")
    programs = _programs(nvcc, *parts)
    identity = [f"nvcc {match[2]}", gcc, f"headers {headers}", programs]
    folders_of_toolkit = [include, include / "cccl"] if includes else []
    return Nvcc(nvcc, match[2], identity, folders_of_toolkit)


def find_clang(name: str) -> SystemClang:
    rocm = Path(os.environ.get("ROCM_PATH") or "/opt/rocm").absolute()
    remedy = "Install ROCm and set ROCM_PATH, or give the name or path of LLVM's clang."
    folders = [f"{rocm}/llvm/bin", f"{rocm}/lib/llvm/bin", *os.get_exec_path()]
    clang = _program(name, folders, "", ("zig", "clang"), remedy)
    version = _first_line(_ask(clang, "--version"))
    match = re.search(r"clang version (\d+)", version)
    if not match or int(match[1]) < _OLDEST_CLANG:
        raise fail(f"{clang} is not clang {_OLDEST_CLANG} or later, but '{version}'", name, remedy)
    resources = Path(_ask(clang, "-print-resource-dir").strip())
    places = (rocm / "amdgcn/bitcode", resources / "lib/amdgcn/bitcode")
    libraries = next((place for place in places if (place / "ocml.bc").is_file()), None)
    headers = rocm / "include" if (rocm / "include").is_dir() else None
    # ROCm's headers run to hundreds of megabytes, so its records of their versions stand for them.
    read = [rocm / ".info/version", *(headers.glob("*/*version*.h") if headers else ())]
    read += libraries.glob("*.bc") if libraries else []
    identity = [version, f"ROCm files {_contents(read)}", _programs(clang, "*.cfg")]
    return SystemClang(clang, int(match[1]), identity, resources / "include", headers, libraries)


def hip_identity(clang: SystemClang, chosen_by: str) -> list[str]:
    """Of ROCm's HIP headers, and of the standard library that they include."""
    headers = clang.rocm_headers
    if not (headers and (headers / "hip/hip_bf16.h").is_file() and clang.device_libraries):
        remedy = "Set ROCM_PATH to the folder that holds include/hip and amdgcn/bitcode."
        raise fail("cannot find ROCm's HIP headers and device libraries", chosen_by, remedy)
    macros = _ask(clang.executable, "-xc++", "-E", "-dM", "-include", "cstddef", os.devnull)
    versions = re.findall(r"^#define (_*(?:GLIBC\w*__|LIBCPP_VERSION) \d+)$", macros, re.MULTILINE)
    return [f"HIP headers {_contents(headers.glob('hip/**/*.h*'))}", *sorted(versions)]


def find_host_compiler(name: str, machine: str) -> HostCompiler:
    remedy = "Give the name or path of a C compiler, or remove `host` to use zig."
    compiler = _program(name, os.get_exec_path(), "", ("zig", "cc", "gcc", "clang"), remedy)
    if "++" in compiler.name:
        raise fail(f"{compiler} is a C++ compiler, and the host code is C", name, remedy)
    triple = _ask(compiler, "-dumpmachine").strip()
    if not triple.startswith(f"{machine}-"):
        raise fail(f"{compiler} compiles for '{triple}', and not for {machine}", name, remedy)
    linker = _ask(compiler, "-print-prog-name=ld").strip()
    libc = Path(_ask(compiler, "-print-file-name=libc.so.6").strip())
    versions = [_first_line(_ask(tool, "--version")) for tool in (compiler, linker)]
    identity = [*versions, triple, f"libc {_contents([libc])}", _programs(compiler)]
    return HostCompiler(compiler, identity)


def _program(
    name: str, folders: Sequence[str], where: str, usual: Sequence[str], remedy: str
) -> Path:
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return Path(found).absolute()
    hint = "" if name in usual or "/" in name else suggest(name, usual)
    cause = f"cannot find the compiler '{name}'{'' if '/' in name else where}"
    raise fail(cause, name, f"{hint} {remedy}".lstrip())


def _ask(program: str | Path, *question: str) -> str:
    """Every unit asks, so the answer is kept for as long as the program stays as it is."""
    found = shutil.which(program)
    key = (found, found and Path(found).stat().st_ctime_ns, question)
    if key not in _answers:
        _answers[key] = run_tool(f"asking {program} about itself", [program, *question], Path("/"))
    return _answers[key]


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _programs(compiler: Path, *beside: str) -> str:
    """A patched compiler, or a script that adds a flag, reports the version of the original."""
    real = compiler.resolve()
    others = (path for pattern in beside for path in real.parent.glob(pattern))
    return f"programs {_contents([real, *others])}"


def _contents(paths: Iterable[Path]) -> str:
    """They can run to hundreds of megabytes, so they are read again only when one has changed."""
    files = {path: path.stat() for path in sorted(filter(Path.is_file, paths))}

    def read() -> str:
        return digest([(p.name, hashlib.sha256(p.read_bytes()).digest()) for p in files])[:16]

    stamps = [(path, s.st_ctime_ns, s.st_size, s.st_ino) for path, s in files.items()]
    return Cache(cache_dir()).remember(digest("contents", ascii(stamps)), str, read)

"""Finds the user's nvcc."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import fail
from ..programs import ask, digest_of_files, digest_of_program, find_program, first_line

__all__ = ["Toolkit", "find_nvcc"]

_OLDEST_CUDA = 12


@dataclass(frozen=True)
class Toolkit:
    executable: Path
    version: str  # as in 13.0.88
    identity: list[str]
    include_dirs: list[Path]


def find_nvcc(name: str) -> Toolkit:
    home = os.environ.get("CUDA_HOME")
    remedy = "Install the CUDA toolkit and set CUDA_HOME, or give the path of nvcc."
    folders = [f"{home}/bin"] if home else [*os.get_exec_path(), "/usr/local/cuda/bin"]
    where = f" in {home}/bin (CUDA_HOME)" if home else ""
    # Through a link, nvcc would miss the profile that lies beside it.
    nvcc = find_program(name, folders, where, ("nvrtc", "nvrtc12", "nvcc"), remedy).resolve()
    match = re.search(r"release (\d+)\.\d+, V([\d.]+)", ask(nvcc, "--version"))
    if not match or int(match[1]) < _OLDEST_CUDA:
        raise fail(f"{nvcc} is not an nvcc of CUDA {_OLDEST_CUDA} or later", name, remedy)
    steps = ask(nvcc, "--dryrun", "-E", "-x", "cu", os.devnull)
    includes = re.findall(r'^#\$ INCLUDES=.*?"-I([^"]+)"', steps, re.MULTILINE)
    include = Path(includes[0] if includes else "/usr/include")
    patterns = ("cuda*.h*", "crt/*", "cccl/cuda/std/__cccl/version.h", "cuda/std/__cccl/version.h")
    headers = digest_of_files(path for pattern in patterns for path in include.glob(pattern))
    # gcc preprocesses for nvcc, and supplies the standard headers.
    gcc = first_line(ask("gcc", "--version"))
    # pip installs the front end and the assembler apart from nvcc, each at its own version.
    parts = ("nvcc.profile", "cudafe++", "ptxas", "../nvvm/bin/cicc", "../nvvm/libdevice/*.bc")
    programs = digest_of_program(nvcc, *parts)
    identity = [f"nvcc {match[2]}", gcc, f"headers {headers}", programs]
    folders_of_toolkit = [include, include / "cccl"] if includes else []
    return Toolkit(nvcc, match[2], identity, folders_of_toolkit)

"""warpbuild doctor"""

from __future__ import annotations

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable
from importlib.metadata import distributions, version
from pathlib import Path

from ..engine.cache import cache_dir
from ..errors import BuildError
from ..outputs import write_outputs
from ..pipeline import Build, build
from ..spec import load_project
from ..toolchains import find_cuda, find_zig

__all__ = ["run"]

_PROBE = Path(__file__).with_name("probe")
_VARIABLES = (
    "WARPBUILD_",
    "HSA_OVERRIDE_",
    "ROCM_PATH",
    "CUDA_VISIBLE",
    "HIP_VISIBLE",
    "ROCR_VISIBLE",
)
_CUPY_CONFLICT = """\
Conflict: CuPy for CUDA 12 loads the newest NVRTC that pip installed, which is warpbuild's CUDA 13.
  CuPy then cannot compile for cards before sm_75, and its code needs driver 580.
  Give warpbuild an environment of its own, as pipx does. Built packages do not need it."""
_COMPILERS: dict[str, tuple[str, Callable[[], str]]] = {
    "sm_90": ("NVIDIA", lambda: f"NVRTC {find_cuda().nvrtc.version}"),
    "gfx942": ("AMD", lambda: f"zig {find_zig().version}"),
    "sim32": ("host and simulators", lambda: f"zig {find_zig().version}"),
}


def run(arguments: argparse.Namespace) -> int:
    """Fails if a compiler does not work. A machine that builds needs no driver."""
    print(f"warpbuild {version('warpbuild')}")
    print(f"Python {platform.python_version()} on {platform.machine()}")
    print(f"Cache: {cache_dir()}")
    for name, value in sorted(os.environ.items()):
        if name.startswith(_VARIABLES):
            print(f"{name}={value}")
    print("Compilers:")
    builds = [probe for target in _COMPILERS if (probe := _try_compiler(target))]
    if any(distributions(name="cupy-cuda12x")):
        print(_CUPY_CONFLICT)
    print("Drivers and devices:")
    report = _ask_runtime(builds[-1]) if builds else "unknown: asking them takes a working compiler"
    print(textwrap.indent(report.rstrip(), "  "))
    return 0 if len(builds) == len(_COMPILERS) else 1


def _try_compiler(target: str) -> Build | None:
    purpose, name = _COMPILERS[target]
    try:
        probe = build(load_project(_PROBE, [target]))
    except BuildError as error:
        print(f"  {purpose}: does not work\n{textwrap.indent(str(error), '    ')}")
        return None
    print(f"  {purpose}: {name()} works")
    return probe


def _ask_runtime(probe: Build) -> str:
    """In another process, since a broken driver can crash the one that opens it."""
    with tempfile.TemporaryDirectory(prefix="warpbuild-") as folder:
        write_outputs(probe.files, Path(folder))
        command = [sys.executable, "-I", str(_PROBE / "report.py"), str(Path(folder, "python"))]
        process = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
    if process.returncode:
        return f"{process.stdout}The probe ended with status {process.returncode}. {process.stderr}"
    return process.stdout

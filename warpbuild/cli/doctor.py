"""warpbuild doctor"""

from __future__ import annotations

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import textwrap
from importlib.metadata import version
from pathlib import Path

from ..base.errors import BuildError
from ..build.outputs import write_outputs
from ..build.pipeline import Build, Options, build
from ..engine.cache import cache_dir
from ..model.spec import Overrides, load_project
from ..vendors import ALL_VENDORS, Vendor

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


def run(arguments: argparse.Namespace) -> int:
    """Fails if a compiler does not work. A machine that builds needs no driver."""
    print(f"warpbuild {version('warpbuild')}")
    print(f"Python {platform.python_version()} on {platform.machine()}")
    print(f"Cache: {cache_dir()}")
    for name, value in sorted(os.environ.items()):
        if name.startswith(_VARIABLES):
            print(f"{name}={value}")
    print("Compilers:")
    builds = [probe for vendor in ALL_VENDORS.values() if (probe := _try_compiler(vendor))]
    for conflict in (text for vendor in ALL_VENDORS.values() for text in vendor.conflicts()):
        print(f"Conflict: {conflict}")
    print("Drivers and devices:")
    report = _ask_runtime(builds[-1]) if builds else "unknown: asking them takes a working compiler"
    print(textwrap.indent(report.rstrip(), "  "))
    return 0 if len(builds) == len(ALL_VENDORS) else 1


def _try_compiler(vendor: Vendor) -> Build | None:
    try:
        probe = build(load_project(_PROBE, Overrides(targets=[vendor.sample_target])), Options())
    except BuildError as error:
        print(f"  {vendor.title}: does not work\n{textwrap.indent(str(error), '    ')}")
        return None
    print(f"  {vendor.title}: {vendor.default_compiler()} works")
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

"""Where the files that ship with warpbuild are."""

from __future__ import annotations

from pathlib import Path

__all__ = ["CMAKE_DIR", "INCLUDE_DIR", "PACKAGE_DIR", "RUNTIME_DIR"]

PACKAGE_DIR = Path(__file__).parents[1]
INCLUDE_DIR = PACKAGE_DIR / "include"
RUNTIME_DIR = PACKAGE_DIR / "runtime"
# A wheel holds the CMake files inside the package, and a checkout beside it.
CMAKE_DIR = (PACKAGE_DIR if (PACKAGE_DIR / "cmake").is_dir() else PACKAGE_DIR.parent) / "cmake"

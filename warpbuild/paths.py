"""Where the files that ship with warpbuild are."""

from __future__ import annotations

from pathlib import Path

__all__ = ["INCLUDE_DIR", "PACKAGE_DIR", "RUNTIME_DIR"]

PACKAGE_DIR = Path(__file__).parent
INCLUDE_DIR = PACKAGE_DIR / "include"
RUNTIME_DIR = PACKAGE_DIR / "runtime"

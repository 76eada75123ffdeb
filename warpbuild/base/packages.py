"""Finds a file that pip installed, without importing the package that holds it."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path

from .errors import fail

__all__ = ["Installed", "find_installed"]


@dataclass(frozen=True)
class Installed:
    path: Path
    version: str


def find_installed(distribution: str, file: str) -> Installed:
    prefix = distribution.replace("-", "_")
    for folder in map(Path, sys.path):
        if (folder / file).exists():
            for record in folder.glob(f"{prefix}-*.dist-info"):
                return Installed((folder / file).absolute(), record.stem.partition("-")[2])
    remedy = f"Install it with `pip install {distribution}`, or install warpbuild again."
    raise fail(f"the package {distribution} is missing: there is no {file}", remedy=remedy)

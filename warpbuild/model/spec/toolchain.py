"""Reads which compilers the user chose, in targets.yaml and on the command line."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ...base.errors import Text, fail, unknown
from .keys import ToolchainKeys

__all__ = ["choose_toolchain"]

_HIP_HEADERS = ("warpbuild", "rocm")


def choose_toolchain(keys: ToolchainKeys, root: Path, options: Sequence[str]) -> ToolchainKeys:
    """Each option, such as `nvidia=nvcc`, replaces a key. Paths become absolute."""
    chosen = {role: _anchor(name, root) for role, name in msgspec.structs.asdict(keys).items()}
    parts = (part for text in options for part in re.split(r",|[;\s](?=\w+=)", text))
    for option in filter(None, (part.strip("; ") for part in parts)):
        role, _, name = (part.strip() for part in option.partition("="))
        if not name:
            remedy = "Write, for example, --toolchain nvidia=nvcc,amd=clang,host=cc."
            raise fail(f"'{option}' does not say which compiler does what", remedy=remedy)
        if role not in chosen:
            raise unknown("part of a toolchain", role, list(chosen))
        chosen[role] = _anchor(name, Path.cwd())
    if chosen["hip"] not in _HIP_HEADERS:
        raise unknown("set of HIP headers", chosen["hip"], _HIP_HEADERS)
    if chosen["hip"] == "rocm" and chosen["amd"] == "zig":
        remedy = "Also set `amd: clang`, or set `hip: warpbuild`."
        raise fail("zig cannot compile ROCm's HIP headers", chosen["hip"], remedy)
    return ToolchainKeys(**chosen)


def _anchor(name: str, folder: Path) -> str:
    if "/" not in name:
        return name
    return Text(str(folder / os.path.expanduser(name)), name)  # noqa: PTH111 (never raises)

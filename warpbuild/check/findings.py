"""The rules' names, and what a rule reports."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

__all__ = ["RULES", "Finding", "line_in"]

RULES = {
    "host-warp-constant": "Host code holds a compile-time warp size.",
    "warpsize-constexpr": "warpSize is used where a constant is needed.",
    "wavefront-macro": "Code depends on __AMDGCN_WAVEFRONT_SIZE, which compilers have removed.",
    "vendor-implies-width": "Every AMD card is taken to have 64 lanes.",
    "incomplete-arch-guard": "A list of processors gives some cards the wrong warp size.",
    "narrow-ballot": "A ballot is cut to 32 bits.",
    "narrow-lane-mask": "A mask of lanes has only 32 bits.",
    "mixed-width": "A fixed width is mixed with the hardware's.",
    "shared-size": "Shared memory is sized for one warp size and indexed by another.",
    "device-zero-cache": "One device's warp size is kept for all devices.",
}


@dataclass(frozen=True)
class Finding:
    path: Path
    line: int
    rule: str
    message: str
    cards: int  # on which it goes wrong, as in passes.py
    fix: str
    origin: str = ""  # what the constant is
    origin_path: Path | None = None
    origin_line: int = 0
    text: str = ""  # of the line
    definition: Finding | None = None  # that this use stands for, in a file that was not named


def line_in(path: Path, line: int, seen_from: Path) -> str:
    """How a finding's message names another line."""
    return f"line {line}" if path == seen_from else f"line {line} of {path.name}"

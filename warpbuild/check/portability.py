"""Code that cannot run on some cards whatever its warp size, and so has no such bug there."""

from __future__ import annotations

import re

from .outline import Definition
from .passes import AMD_CARDS, CARDS, LANES, NVIDIA_CARDS
from .source import Source

__all__ = ["needs_nvidia", "runs_on"]

# Matrix instructions are defined on a fixed number of lanes.
_MATRIX_INSTRUCTIONS = (
    (re.compile(r"\b(?:w?mma\.|wgmma\.|ldmatrix\.|tcgen05\.|nvcuda::wmma)"), NVIDIA_CARDS),
    (re.compile(r"__builtin_amdgcn_s?mfma|\bv_mfma_"), LANES[64]),
    (re.compile(r"__builtin_amdgcn_s?wmma"), LANES[32]),
)
_CUTLASS_WORDS = ("cutlass", "cute", "CUTLASS_DEVICE", "CUTE_DEVICE")
_CUTLASS = re.compile(r"\b(?:cutlass::|cute::|CUTLASS_DEVICE|CUTE_DEVICE|namespace cute\b)")


def runs_on(function: Definition) -> int:
    source, node, cards = function.site.source, function.node, CARDS
    text = source.raw[node.start_byte : node.end_byte]
    if function.is_in_macro or not any(
        part in text for part in ("mma", "mfma", "ldmatrix", "tcgen05")
    ):
        return cards
    for pattern, allowed in _MATRIX_INSTRUCTIONS:
        for match in pattern.finditer(source.raw, node.start_byte, node.end_byte):
            line = source.lines.at(match.start())
            above = source.raw[source.lines.starts[line - 1] : match.start()]
            is_quoted = '"' in above and "//" not in above
            if is_quoted or source.code[match.start()] != " ":
                cards &= allowed | ~source.passes_at(line)
    return cards


def needs_nvidia(source: Source) -> bool:
    """A file that tells the vendors apart is meant for both, whatever it uses."""
    if source.amd_switches or source.words.isdisjoint(_CUTLASS_WORDS):
        return False
    lines = (source.lines.at(match.start()) for match in _CUTLASS.finditer(source.code))
    return any(source.passes_at(line) & AMD_CARDS for line in lines)

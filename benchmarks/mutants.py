"""The width faults that benchmarks/mutation.py seeds, each by one change to one line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

FROM_16 = "int asked = wb::warp_size) { const int width = min(asked, 32); return wb::warp_reduce("
WIDTH = r"\{\{ warp_size \}\}|(?:wb::)?\bwarp_size\b|\bwarpSize\b"
COMMENT = re.compile(r"(?:^ *|  )(?://|# )")
THREAD = "(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))"
# The name of each fault, what it changes, and into what.
FAULTS = (
    ("width is 32", WIDTH, "32"),
    ("width is 64", WIDTH, "64"),
    ("width is 32", r"wb::lane_id\(\)", f"int({THREAD} % 32)"),
    ("width is 64", r"wb::lane_id\(\)", f"int({THREAD} % 64)"),
    ("width is 32", r"wb::warp_id\(\)", f"int({THREAD} / 32)"),
    ("width is 64", r"wb::warp_id\(\)", f"int({THREAD} / 64)"),
    ("mask narrows", r"wb::ballot\(", "[](bool vote) { return unsigned(wb::ballot(vote)); }("),
    ("mask narrows", r"wb::lane_mask\b", "unsigned"),
    ("reduction from 16", r"wb::warp_sum\(", f"[](auto v, {FROM_16}v, wb::plus(), width); }}("),
    ("reduction from 16", r"wb::warp_reduce\(", f"[](auto v, auto op, {FROM_16}v, op, width); }}("),
    ("barrier goes", r"\b__sync(?:threads|warp)\(\);", ";"),
    ("array shrinks", r"(__shared__ [^;\[]*(?:\[[^\]]*\])*?)\[([^\]]+)\](?=[;,])", r"\1[(\2) / 2]"),
)


@dataclass(frozen=True)
class Mutation:
    fault: str
    line: int
    changed: str  # the whole line

    def applied_to(self, text: str) -> str:
        lines = text.split("\n")
        lines[self.line - 1] = self.changed
        return "\n".join(lines)


def mutations_of(text: str) -> Iterator[Mutation]:
    for number, line in enumerate(text.split("\n"), 1):
        code = COMMENT.split(line)[0]
        for fault, pattern, replacement in FAULTS if "static_assert" not in line else ():
            for match in re.finditer(pattern, code):
                changed = line[: match.start()] + match.expand(replacement) + line[match.end() :]
                yield Mutation(fault, number, changed)

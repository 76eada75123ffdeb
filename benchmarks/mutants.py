"""The width faults that benchmarks/mutation.py seeds, each by one change to one line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

WIDTH = r"(?:wb::)?\bwarp_size\b|\bwarpSize\b"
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
    ("reduction from 16", r"wb::warp_(sum|max|min|reduce)\(", r"from_16::warp_\1("),
    ("barrier goes", r"\b__sync(?:threads|warp)\(\);", ";"),
    ("array shrinks", r"(__shared__ [^;\[]*(?:\[[^\]]*\])*?)\[([^\]]+)\](?=[;,])", r"\1[(\2) / 2]"),
)
# Reductions as they are written for 32 lanes.
FROM_16 = """\
#pragma once
namespace from_16 {
template <class T, class Op>
__device__ T warp_reduce(T value, Op op, int width = wb::warp_size) {
  return wb::warp_reduce(value, op, width < 32 ? width : 32);
}
template <class T>
__device__ T warp_sum(T value, int width = wb::warp_size) {
  return from_16::warp_reduce(value, wb::plus(), width);
}
}  // namespace from_16
"""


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

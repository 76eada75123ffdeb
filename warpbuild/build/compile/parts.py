"""Splits a large unit into parts, which compile side by side into code objects of their own."""

from __future__ import annotations

import itertools
import re

from ...model.unit import Source
from .job import Output

__all__ = ["has_shared_variable", "split"]

# Few enough to bound a compiler's memory, and enough to be worth reading the headers again. It does
# not follow the number of cores, since every machine must make the same bytes.
_VARIANTS = 64
# A variant's own; the compilers' strings and tables; and the values of `cpp_constants`.
_NOT_SHARED = re.compile(
    r"^_Z\w*[5-8]wb_v\d|^(?:\$|\.L|__(?:cudart|unnamed|emutls|hip)_)|11wb_constant"
)


def split(source: Source, singly: bool) -> list[Source]:
    total = len(source.lengths)
    count = total if singly else round(total / _VARIANTS)
    if count < 2 or source.unit.target.checked:  # which has one table of the code that has run
        return [source]
    ends = (total * index // count for index in range(count + 1))
    return [source.part(*pair) for pair in itertools.pairwise(ends)]


def has_shared_variable(output: Output) -> bool:
    """Each part would have its own copy of such a one, and miss what the others store in theirs."""
    return not all(map(_NOT_SHARED.search, output.variables))

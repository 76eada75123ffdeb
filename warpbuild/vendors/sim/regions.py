"""Makes a kernel record which regions of the user's code have run.

A region is a basic block as it was written. The marks go in before the optimiser, which would turn
a short branch into a select. They become stores only after it, so that they hinder it little, and
a region that it proves dead is never reported. testing/regions.py reads the result.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...base.text import encode
from ...model.unit import REGION_FLAGS, REGION_PLACES
from ..debug_info import DebugInfo, ir_string

__all__ = ["Regions"]

_FUNCTION = re.compile(r"^define .*?^}$", re.MULTILINE | re.DOTALL)
_BLOCK = re.compile(r"(?:^  .*\n)+", re.MULTILINE)
_PHIS = re.compile(r"(?:  %\S+ = phi .*\n)*")
_MARK = re.compile(r"^  (?:tail )?call void @wb_region\(i32 (\d+)\).*", re.MULTILINE)
_DECLARATION = (
    "declare hidden void @wb_region(i32) nomerge nounwind willreturn "
    "memory(inaccessiblemem: readwrite)"
)


class Regions:
    def __init__(self) -> None:
        self._numbers: dict[tuple[str, int, int], int] = {}  # by file, line and column
        self._lines: dict[int, set[int]] = {}

    def marked(self, module: str) -> str:
        """`module` is not optimised yet."""
        info = DebugInfo(module)

        def block(match: re.Match[str]) -> str:
            text = match[0]
            places = info.own_places(text) if "@__ubsan_handle_" not in text else []
            if not (places := [place for place in places if place[1]]):
                return text
            file, line, column = places[0]
            number = self._numbers.setdefault((file, line, column), len(self._numbers))
            self._lines.setdefault(number, set()).update(p[1] for p in places if p[0] == file)
            phis = _PHIS.match(text)
            assert phis
            return f"{phis[0]}  call void @wb_region(i32 {number})\n{text[phis.end() :]}"

        def function(match: re.Match[str]) -> str:
            return _BLOCK.sub(block, match[0])

        return f"{_FUNCTION.sub(function, module)}\n{_DECLARATION}\n"

    def recorded(self, module: str) -> str:
        """`module` is what the optimiser has left of the marked one."""
        slots: dict[int, int] = {}

        def store(match: re.Match[str]) -> str:
            slot = slots.setdefault(int(match[1]), len(slots))
            return f"  store i8 1, ptr getelementptr (i8, ptr @{REGION_FLAGS}, i64 {slot})"

        text = _MARK.sub(store, module)
        places = list(self._numbers)
        rows = [_row(places[number], sorted(self._lines[number])) for number in slots]
        data = encode("".join(rows)) + b"\0"
        escaped = ir_string(data)
        return (
            f"{text}\n@{REGION_FLAGS} = protected global [{len(slots) + 1} x i8] zeroinitializer\n"
            f'@{REGION_PLACES} = protected constant [{len(data)} x i8] c"{escaped}"\n'
        )


def _row(place: tuple[str, int, int], lines: Sequence[int]) -> str:
    file, line, column = place
    return f"{line} {column} {','.join(map(str, lines))} {file}\n"

"""Reads which regions of the user's code have run. vendors/sim/regions.py records that."""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.text import decode
from ..model.targets import parse_target
from ..model.unit import REGION_FLAGS, REGION_PLACES, simulator_prefix
from .flavours import Array
from .library import Library

__all__ = ["Line", "Place", "Regions"]

_NO_CODE = re.compile(r"[\s{};]*(?:else)?[\s{};]*(?://.*)?")
_NUMBER = r"-?(?:0[xX][0-9a-fA-F]+|\d+\.?\d*(?:[eE][-+]?\d+)?)"
_WRITTEN_NUMBER = re.compile(rf"(?P<compared>(?:[=!<>]=|[<>]|case)\s*)?(?<![\w.])({_NUMBER})")
_MOST_NUMBERS = 24

Line = tuple[str, int]  # a path from the project's folder, and a number


class Place(NamedTuple):
    """Where a region starts. Variants and simulators share the regions of one place."""

    file: str
    line: int
    column: int


class Regions:
    """Plain simulators record nothing, and so have no regions."""

    def __init__(
        self, library: Library, kernel: str, simulators: Iterable[str], root: Path
    ) -> None:
        self._text = functools.cache(lambda file: _lines_of(root / file))
        self._tables: list[tuple[Array, list[Place]]] = []
        self._lines: dict[Place, set[Line]] = {}
        for name in simulators if library.manifest.checked else ():
            module = ctypes.CDLL(library.package._native.__file__)
            prefix = simulator_prefix(kernel, parse_target(name))
            text = ctypes.string_at(
                ctypes.addressof(ctypes.c_char.in_dll(module, prefix + REGION_PLACES))
            )
            places = list(map(self._read, decode(text, "surrogateescape").splitlines()))
            flags = (ctypes.c_uint8 * len(places)).in_dll(module, prefix + REGION_FLAGS)
            self._tables.append((np.ctypeslib.as_array(flags), places))
        self.places = {place for place, lines in self._lines.items() if lines}

    def take(self) -> set[Place]:
        """Those that have run since the last time."""
        ran: set[Place] = set()
        for flags, places in self._tables:
            ran.update(places[index] for index in flags.nonzero()[0].tolist())
            flags.fill(0)
        return ran & self.places

    def lines(self, places: Collection[Place]) -> set[Line]:
        return set().union(*map(self._lines.__getitem__, places))

    def numbers(self) -> list[float]:
        """Those that the code compares with, and any others that are unlike sizes."""
        found: dict[float, None] = {}
        for file in sorted({place.file for place in self.places}):
            for match in _WRITTEN_NUMBER.finditer(re.sub("//.*", "", "\n".join(self._text(file)))):
                number = int(match[2], 16) if "x" in match[2].lower() else float(match[2])
                if match["compared"] or not (0 <= number <= 1024 and number % 1 == 0):
                    found[number] = None
        return list(found)[:_MOST_NUMBERS]

    def _read(self, row: str) -> Place:
        line, column, numbers, file = row.split(" ", 3)
        place, text = Place(file, int(line), int(column)), self._text(file)
        own = (n for n in map(int, numbers.split(",")) if n <= len(text))
        lines = {(file, n) for n in own if not _NO_CODE.fullmatch(text[n - 1])}
        self._lines.setdefault(place, set()).update(lines)
        return place


def _lines_of(path: Path) -> list[str]:
    return decode(path.read_bytes()).split("\n") if path.is_file() else []

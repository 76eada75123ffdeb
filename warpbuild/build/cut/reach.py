"""Finds the declarations that a kernel's body reaches, by their names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from .declarations import Declaration, Kind, walk
from .listing import Listing
from .tokens import LITERAL

__all__ = ["Reach", "words_of"]

_USE = re.compile(
    rf"{LITERAL}|(?P<access>(?:(?<!\.)\.|->)\s*(?:template\s+)?)?(?P<word>[^\W\d]\w*)"
)
# The language calls these itself, in a range `for` and a structured binding.
_CALLED_BY_THE_LANGUAGE = ("begin", "end", "get", "tuple_size", "tuple_element")
_FOR_THE_HOST = (Kind.HOST, Kind.SPECIALISATION)


def words_of(code: str) -> set[str]:
    """The word of a member access starts with a dot, since it can name only a member."""
    uses = (match for match in _USE.finditer(code) if match["word"])
    return {"." * bool(match["access"]) + match["word"] for match in uses}


class Reach:
    def __init__(
        self, listing: Listing, declarations: Sequence[Declaration], roots: Iterable[str]
    ) -> None:
        self._listing = listing
        self._declarations = declarations
        self._classes = {n for d in walk(declarations) if d.kind is Kind.CLASS for n in d.names}
        self._declared = {
            n for d in walk(declarations) if d.kind not in _FOR_THE_HOST for n in d.names
        }
        self._kept: set[Declaration] = set()
        self.words: set[str] = set()
        self.macros = self._macros_of(roots)
        while self._grow(declarations, are_members=False):
            pass

    def _macros_of(self, roots: Iterable[str]) -> dict[str, str]:
        """The body is compiled as written, so it needs those of the files' macros that it names."""
        macros, pending = {}, set(roots)
        while pending:
            self.words.add(word := pending.pop())
            if (name := word.lstrip(".")) in self._listing.macros:
                macros[name] = self._listing.macros[name]
                pending |= words_of(macros[name]) - self.words
        return dict(sorted(macros.items()))

    def _grow(self, declarations: Sequence[Declaration], are_members: bool) -> bool:
        has_grown = False
        for found in reversed(declarations):  # most code uses what stands above it
            if found not in self._kept and self._is_reached(found, are_members):
                has_grown = True
                self._kept.add(found)
                if are_members or found.kind is not Kind.FIXED:  # a namespace uses nothing
                    for start, end in _own_spans(found):
                        self.words |= words_of(self._listing.code[start:end])
            if found in self._kept and found.members:
                is_class = are_members or found.kind is not Kind.FIXED
                has_grown |= self._grow(found.members, is_class)
        return has_grown

    def _is_reached(self, found: Declaration, is_member: bool) -> bool:
        if found.kind in (Kind.FIXED, Kind.DIRECTIVE, Kind.HOST):
            return found.kind is not Kind.HOST
        if not self._classes.intersection(found.subjects) <= self.words:
            return False
        if found.kind is Kind.SPECIALISATION and self._declared.isdisjoint(found.names):
            return False
        if found.kind is Kind.ASSERTION:
            named = self._declared & words_of(self._listing.code[found.start : found.end])
            return bool(named) and named <= self.words
        may_be_member = is_member or bool(found.subjects)
        return found.kind is Kind.OPERATOR or any(
            name in self.words
            or (may_be_member and (f".{name}" in self.words or name in _CALLED_BY_THE_LANGUAGE))
            for name in found.names
        )

    def spans(self) -> list[tuple[int, int]]:
        """Of the code that is kept."""
        found = [span for one in self._kept for span in _own_spans(one)]
        outside = (
            p for p in self._listing.layout_pragmas() if not any(a <= p[0] < b for a, b in found)
        )
        merged: list[tuple[int, int]] = []
        for start, end in sorted([*found, *outside]):
            if merged and merged[-1][1] == start:
                start = merged.pop()[0]
            merged.append((start, end))
        return merged

    def foreign_namespaces(self) -> list[str]:
        """Those that `using namespace` names, and that a missing header would have declared."""
        all_found = list(walk(self._declarations))
        own = {name for d in all_found if d.kind in (Kind.FIXED, Kind.NAMED) for name in d.names}
        named = (d.names for d in all_found if d.kind is Kind.DIRECTIVE)
        return sorted({"::".join(names) for names in named if names[0] not in own})


def _own_spans(found: Declaration) -> Iterator[tuple[int, int]]:
    """All of it but its members."""
    start = found.start
    for member in found.members:
        yield start, member.start
        start = member.end
    yield start, found.end

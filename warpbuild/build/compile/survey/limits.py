"""Decides which uses of a narrow integer limit a call, and keeps those that no other implies."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ....model.spec import Parameter
from .findings import SizeLimit
from .terms import Term
from .values import Knowledge, Value

__all__ = ["Limits", "Use"]


class Use(enum.Enum):
    SIGNED = enum.auto()
    COUNT = enum.auto()  # ordered as unsigned
    UNSIGNED = enum.auto()
    KEPT = enum.auto()  # stored, or passed on, with a sign that the code does not show


@dataclass(frozen=True)
class _Candidate:
    term: Term
    bits: int
    is_signed: bool
    is_exact: bool
    conditions: frozenset[str]


class Limits:
    def __init__(self, parameters: Sequence[Parameter]) -> None:
        scalars = [parameter for parameter in parameters if parameter.source == "scalar"]
        self._scalars = {scalar.name for scalar in scalars}
        self._narrow_scalars = {scalar.name for scalar in scalars if scalar.size < 8}
        self._seeds = {
            scalar.name
            for scalar in scalars
            if scalar.passed_as and scalar.passed_as.limits[1] >> 31
        }
        self.split: set[str] = set()  # scalars whose high half the code reads apart
        self._dimensions = {p.name for p in parameters if p.source == "dimension"}
        self._found: dict[_Candidate, str] = {}

    def note(
        self, value: Value, bits: int, use: Use, conditions: frozenset[str], instruction: str
    ) -> None:
        term, is_exact = value.term, value.knowledge is Knowledge.EXACT
        if not 8 <= bits < 64 or term.names <= self._narrow_scalars:
            return
        if bits < 32 and not is_exact:
            return  # data that is converted, far more often than an index
        is_signed = value.is_signed or use is Use.SIGNED
        maybe_seeds = self._scalars if is_exact else self._seeds
        if not term.names.isdisjoint(maybe_seeds) and not is_signed and use is not Use.COUNT:
            return  # a seed or a key, whose bits are all that matters
        is_signed |= use is Use.KEPT and bits == 32
        if term.ceiling >= 1 << bits - is_signed:
            candidate = _Candidate(term, bits, is_signed, is_exact, conditions)
            self._found.setdefault(candidate, value.narrowed_by or instruction)

    def needed(self, place_of: Callable[[str], str]) -> tuple[SizeLimit, ...]:
        """Plain names come first, since they make the clearest refusal."""
        kept: list[_Candidate] = []
        for candidate in sorted(self._found, key=lambda c: (not c.is_exact, len(c.term.text))):
            if not self.split.isdisjoint(candidate.term.names & self._scalars):
                continue
            if not any(self._implies(other, candidate) for other in kept):
                kept = [c for c in kept if _is_name(c) or not self._implies(candidate, c)]
                kept.append(candidate)
        return tuple(
            SizeLimit(
                c.term.text,
                c.bits,
                c.is_signed,
                c.is_exact,
                tuple(sorted(c.conditions)),
                place_of(self._found[c]),
            )
            for c in kept
        )

    def _implies(self, one: _Candidate, other: _Candidate) -> bool:
        return (
            one.bits - one.is_signed <= other.bits - other.is_signed
            and one.is_exact >= other.is_exact
            and one.conditions <= other.conditions
            and other.term.is_at_most(one.term, self._is_never_negative)
        )

    def _is_never_negative(self, name: str) -> bool:
        return name in self._dimensions or name.startswith(("span(", "gridDim.", "blockDim."))


def _is_name(candidate: _Candidate) -> bool:
    return candidate.term.text in candidate.term.names

"""Polynomials over the values of a call, in which the survey states how large an integer gets."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

__all__ = ["NAME", "Term", "greatest", "least", "quotient"]

# A value of the call, as in `cols`, `x_stride[1]`, `gridDim.x` or `span(x)`.
NAME = re.compile(r"span\(\w+\)|(?<![\w.])[A-Za-z_][\w.]*(?:\[\d\])?(?![(\w.])")


class _Factor(NamedTuple):
    text: str  # a name, or a call of min, max or div
    ceiling: float


_Product = tuple[_Factor, ...]


@dataclass(frozen=True)
class Term:
    parts: tuple[tuple[_Product, int], ...]  # with their coefficients

    @staticmethod
    def number(value: int) -> Term:
        return Term((((), value),) if value else ())

    @staticmethod
    def name(text: str, ceiling: float = math.inf) -> Term:
        return Term((((_Factor(text, ceiling),), 1),))

    def __add__(self, other: Term) -> Term:
        return _sum((*self.parts, *other.parts))

    def __sub__(self, other: Term) -> Term:
        return _sum((*self.parts, *((product, -count) for product, count in other.parts)))

    def __mul__(self, other: Term) -> Term:
        return _sum(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.parts
            for right, b in other.parts
        )

    @cached_property
    def constant(self) -> int | None:
        is_constant = not any(product for product, _ in self.parts)
        return sum(count for _, count in self.parts) if is_constant else None

    @cached_property
    def ceiling(self) -> float:
        """No call makes it larger."""
        return sum(
            count * math.prod(factor.ceiling for factor in product)
            for product, count in self.parts
            if count > 0 or not product
        )

    @cached_property
    def text(self) -> str:
        words = []
        for product, count in self.parts:
            number = [str(abs(count))] if abs(count) != 1 or not product else []
            words += ["-" if count < 0 else "+", " * ".join(number + [f.text for f in product])]
        return " ".join(words).removeprefix("+ ") or "0"

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(NAME.findall(self.text))

    def is_at_most(self, other: Term, is_never_negative: Callable[[str], bool]) -> bool:
        """For every call."""
        excess = other - self
        is_a_sum = all(count > 0 for _, count in excess.parts)
        return is_a_sum and all(map(is_never_negative, excess.names))


def _sum(parts: Iterable[tuple[_Product, int]]) -> Term:
    merged: dict[_Product, int] = {}
    for product, count in parts:
        merged[product] = merged.get(product, 0) + count
    kept = (part for part in merged.items() if part[1])
    return Term(tuple(sorted(kept, key=lambda part: (-len(part[0]), part[0]))))


def least(a: Term, b: Term) -> Term:
    if (difference := (a - b).constant) is not None:
        return a if difference < 0 else b
    return Term.name(f"min({', '.join(sorted((a.text, b.text)))})", min(a.ceiling, b.ceiling))


def greatest(a: Term, b: Term) -> Term:
    if (difference := (a - b).constant) is not None:
        return a if difference > 0 else b
    return Term.name(f"max({', '.join(sorted((a.text, b.text)))})", max(a.ceiling, b.ceiling))


def quotient(a: Term, b: Term) -> Term:
    if a.constant is not None and b.constant:
        return Term.number(int(a.constant / b.constant))
    return Term.name(f"div({a.text}, {b.text})", a.ceiling / abs(b.constant or 1))

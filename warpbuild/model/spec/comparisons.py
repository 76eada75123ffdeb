"""Refuses a comparison that can never hold, which is nearly always a misspelling."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ...base.errors import fail, location_of
from ..expr import COMPARISONS, Expression, Kind, Node, Symbol
from ..expr.arithmetic import INT64_MAX
from ..targets import TARGET_NAMES, VENDORS, WARP_SIZES
from .types import Case
from .words import Words

__all__ = ["check_numbers", "check_rules", "find_words"]


def find_words(cases: Sequence[Case]) -> dict[str, Words]:
    """Of each name whose value is text."""
    words = {
        "target.name": Words("target.name", TARGET_NAMES),
        "target.vendor": Words("target.vendor", frozenset(VENDORS)),
        "case": Words("case", frozenset(case.name for case in cases), is_own=True),
    }

    def add(name: str, parts: Iterable[Words]) -> None:
        words[name] = _union(name, [*parts, *([words[name]] if name in words else [])])

    for axis in (axis for case in cases for axis in case.axes if axis.kind is Kind.TEXT):
        add(axis.name, [Words("", frozenset(map(str, axis.values)), is_own=True)])
    for constant in (one for case in cases for one in case.constants):
        if constant.kind is Kind.TEXT:
            add(constant.name, (_words(rule.root, words) for rule in constant.by_target.values()))
    return words


def _union(name: str, parts: Sequence[Words]) -> Words:
    values = frozenset(value for part in parts for value in part.values)
    return Words(name, values, any(part.is_own for part in parts))


def _words(node: Node, words: Mapping[str, Words]) -> Words:
    if node.op == "if":
        return _union("the value", [_words(branch, words) for branch in node.operands[1:]])
    if node.symbol:
        return words[node.symbol.name]
    return Words(f"'{node.value}'", frozenset([str(node.value)]), is_own=True)


def check_rules(rules: Iterable[Expression], words: Mapping[str, Words], template: Path) -> None:
    for rule in rules:
        is_shared = (at := location_of(rule.text)) is not None and at.path != template
        for node in _comparisons(rule.root):
            subject, other = sorted(node.operands, key=lambda side: side.op == "literal")
            if subject.kind is Kind.TEXT:
                ours, theirs = _words(subject, words), _words(other, words)
                if ours.values.isdisjoint(theirs.values) and not (is_shared and ours.is_own):
                    raise ours.never(min(theirs.values), rule.text)
            elif subject.op == "name" and other.op == "literal" and type(other.value) is int:
                assert subject.symbol
                if values := _telling_values(subject.symbol, other.value):
                    sides = [values if s is subject else [other.value] for s in node.operands]
                    check_numbers(subject.symbol.name, values, node.op, sides, rule.text)


def _comparisons(node: Node) -> Iterator[Node]:
    if node.op in COMPARISONS:
        yield node
    for operand in node.operands:
        yield from _comparisons(operand)


def _telling_values(symbol: Symbol, other: int) -> Sequence[int]:
    """If a comparison with `other` holds for any value of the symbol, it holds for one of these.

    Axes and constants have none: people shorten their lists, and keep the rules.
    """
    if symbol.name == "warp_size":
        return WARP_SIZES
    if symbol.kind is Kind.BOOL:
        return (0, 1)
    if symbol.role == "dimension":
        return (0, max(0, other), INT64_MAX)
    if symbol.dtype and symbol.kind is Kind.INT:
        least, most = map(int, symbol.dtype.limits)
        return (least, min(max(least, other), most), most)
    return ()


def check_numbers(
    name: str, values: Sequence[int], sign: str, sides: Sequence[Sequence[int]], at: str | None
) -> None:
    """A != is judged as its ==, since it is the same mistake."""
    holds = COMPARISONS["==" if sign == "!=" else sign]
    if not any(holds(a, b) for a in sides[0] for b in sides[1]):
        extent = f"{values[0]} {'or' if len(values) == 2 else 'to'} {values[-1]}"
        outcome = "always holds" if sign == "!=" else "can never hold"
        cause = f"this comparison {outcome}, since {name} is {extent}"
        raise fail(cause, at, "Correct the number, or write true or false.")

"""Holds Jinja's comparisons to the checks that rules get: see spec/comparisons.py."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import reduce
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from ...base.errors import fail
from ...model.dtypes import DTYPES
from ...model.expr import COMPARISONS
from ...model.spec.comparisons import check_numbers
from ...model.spec.words import Words
from ...model.targets import TARGET_NAMES, WARP_SIZES
from .filters import filtered

__all__ = ["DTypeName", "Word", "guard_comparisons", "install_comparisons"]

_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "lteq": "<=", "gt": ">", "gteq": ">="}
_SIGNS |= {"in": "in", "notin": "not in"}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = COMPARISONS | {
    "in": lambda a, b: operator.contains(b, a),
    "not in": lambda a, b: not operator.contains(b, a),
}
_TESTS = {"eq": "==", "equalto": "==", "==": "==", "ne": "!=", "!=": "!=", "in": "in"}
_CONSTANT_TESTS = {"true": True, "false": False, "none": None}
_DTYPES = Words("a dtype", frozenset(DTYPES))


class Word(str):
    """Text that knows what else it could have been."""

    words: Words

    def __new__(cls, text: str, words: Words) -> Word:
        word = super().__new__(cls, text)
        word.words = words
        return word

    def __bool__(self) -> bool:
        if self.words.is_own and "" not in self.words.values and self.words.name != "case":
            name = self.words.name
            cause = f"{name} is the word '{self}', and Jinja takes every word as true"
            remedy = f'Compare it, as in {name} == "{self}", or use the values true and false.'
            raise fail(cause, remedy=remedy)
        return len(self) > 0

    def lower(self) -> Word:
        return self._mapped(str.lower)

    def upper(self) -> Word:
        return self._mapped(str.upper)

    def _mapped(self, change: Callable[[str], str]) -> Word:
        values = frozenset(map(change, self.words.values))
        return Word(change(self), replace(self.words, values=values))

    def __getnewargs__(self) -> tuple[str, Words]:  # type: ignore[override]
        return str.__str__(self), self.words


class DTypeName(Word):
    """Compares as `f32`, and prints as the C++ type."""

    def __new__(cls, name: str, words: Words = _DTYPES) -> DTypeName:
        return super().__new__(cls, name, words)  # type: ignore[return-value]

    def __str__(self) -> str:
        return DTYPES[self].device_type

    @property
    def name(self) -> Word:
        return Word(DTYPES[self].name, _DTYPES)


def install_comparisons(environment: jinja2.Environment) -> None:
    environment.filters |= {"wb_compare": _compare, "wb_lookup": _lookup, "wb_affix": _affix}
    # As `select("in", names)` calls them.
    for name, sign in _TESTS.items():
        environment.tests[name] = lambda a, b, sign=sign: _compare(a, sign, b, True)


def guard_comparisons(tree: nodes.Template, values: Collection[str], is_shared: bool) -> None:
    """`values` names what the header gives Jinja. A shared file is one that templates import."""
    own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    _Guard(set(values) - own, is_shared).visit(tree)


class _Guard(NodeTransformer):
    def __init__(self, values: Collection[str], is_shared: bool) -> None:
        self.values = values
        self.is_shared = nodes.Const(is_shared)

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        self.generic_visit(node)
        if isinstance(node, nodes.Compare):
            lefts = [node.expr, *(link.expr for link in node.ops)]
            links = zip(lefts, node.ops, strict=False)
            compared = (self.compare(a, _SIGNS[link.op], link.expr) for a, link in links)
            return reduce(lambda a, b: nodes.And(a, b, lineno=a.lineno), compared)
        if isinstance(node, nodes.Test) and node.name in _TESTS and len(node.args) == 1:
            return self.compare(node.node, _TESTS[node.name], node.args[0])
        if isinstance(node, nodes.Test) and node.name in _CONSTANT_TESTS and self.named(node.node):
            constant = nodes.Const(_CONSTANT_TESTS[node.name], lineno=node.lineno)
            return nodes.And(self.compare(node.node, "==", constant), node, lineno=node.lineno)
        if isinstance(node, nodes.Getitem) and not isinstance(node.arg, nodes.Slice):
            node.node = filtered(node.node, "wb_lookup", node.arg, self.is_shared)
        if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr) and node.args:
            method, first = node.node, node.args[0]
            if method.attr == "get":
                method.node = filtered(method.node, "wb_lookup", first, self.is_shared)
            if method.attr in ("startswith", "endswith") and len(node.args) == 1:
                name = nodes.Const(method.attr)
                method.node = filtered(method.node, "wb_affix", name, first, self.is_shared)
        return node

    def named(self, node: nodes.Expr) -> str:
        """The header's name for this operand, if it has one."""
        if isinstance(node, nodes.Getattr) and self.named(node.node) == "target":
            return f"target.{node.attr}"
        return node.name if isinstance(node, nodes.Name) and node.name in self.values else ""

    def compare(self, left: nodes.Expr, sign: str, right: nodes.Expr) -> nodes.Expr:
        subject, other = (right, left) if _is_literal(left) else (left, right)
        name = self.named(subject) if _is_literal(other) else ""
        if not name and _is_literal(other):
            parts = subject.find_all(nodes.Getattr)
            name = "part" if any(self.named(part) == "target.name" for part in parts) else ""
        literal = nodes.Const((name, other is left))
        return filtered(left, "wb_compare", nodes.Const(sign), right, self.is_shared, literal)


def _is_literal(node: nodes.Node) -> bool:
    if isinstance(node, nodes.List | nodes.Tuple):
        return all(map(_is_literal, node.items))
    return isinstance(node, nodes.Const)


def _compare(
    a: Any, sign: str, b: Any, is_shared: bool, literal: tuple[str, bool] = ("", False)
) -> Any:
    """`literal` has the header's name for what is compared with a literal, and the side."""
    is_membership = sign in ("in", "not in")
    if is_membership and isinstance(b, list | tuple | dict):
        pairs, each = [(a, member) for member in b], "=="
    else:
        pairs, each = [(a, b)], "in" if is_membership else sign
    name, literal_is_left = literal
    for left, right in pairs:
        _check_words(left, each, right, is_shared)
        if name and each != "in":
            subject, other = (right, left) if literal_is_left else (left, right)
            _check_literal(name, subject, other)
            if name == "warp_size" and subject in WARP_SIZES and isinstance(other, int):
                sides = [[other], WARP_SIZES] if literal_is_left else [WARP_SIZES, [other]]
                check_numbers(name, WARP_SIZES, each, sides, None)
    return _OPERATORS[sign](a, b)


def _check_words(left: object, sign: str, right: object, is_shared: bool) -> None:
    for word, other in ((left, right), (right, left)):
        if not isinstance(word, Word) or not isinstance(other, str):
            continue
        words = word.words
        if sign not in ("==", "!=", "in"):
            remedy = "Use == or `in`, or give `constants` a value for each target."
            raise fail(f"{sign} would order {words.name} by the alphabet", remedy=remedy)
        others = other.words.values if isinstance(other, Word) else [other]
        holds = _OPERATORS["in" if sign == "in" else "=="]
        possible = (
            holds(ours, theirs) if word is left else holds(theirs, ours)
            for ours in words.values
            for theirs in others
        )
        if not (is_shared and words.is_own) and not any(possible):
            raise words.never(str.__str__(other))


def _check_literal(name: str, subject: object, other: object) -> None:
    if name == "part":  # something made of target.name, such as target.name.split(":")[0]
        if isinstance(other, str) and not any(_bare(other) in _bare(n) for n in TARGET_NAMES):
            raise Words("target.name", TARGET_NAMES).never(other)
    elif isinstance(subject, str | int | float) and (
        other is None or isinstance(subject, str) != isinstance(other, str)
    ):
        is_text = isinstance(subject, str)
        cause = f"{name} is {'a word' if is_text else 'not a word'}, so it is never {other!r}"
        raise fail(cause, remedy="Write words in quotes, and numbers, true and false without.")


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _lookup(table: object, key: object, is_shared: bool) -> object:
    """A dictionary compares its keys too."""
    if isinstance(table, dict) and isinstance(key, Word):
        for known in filter(lambda known: known != "default", table):
            _check_words(key, "==", known, is_shared)
    return table


def _affix(word: object, method: str, affixes: object, is_shared: bool) -> object:
    if isinstance(word, Word) and not (is_shared and word.words.is_own):
        for affix in affixes if isinstance(affixes, tuple) else [affixes]:
            if not any(getattr(value, method)(affix) for value in word.words.values):
                cause = f"{word.words.name} never {method.removesuffix('with')} with '{affix}'"
                raise fail(cause, remedy="Correct its spelling.")
    return word

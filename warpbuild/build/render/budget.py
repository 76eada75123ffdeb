"""Stops a template that would render without end, before it takes the machine's memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from ...base.errors import BuildError, Problem
from ...model import limits
from .filters import filtered

__all__ = ["Budget", "OverBudget", "guard_growth"]

_MOST_BITS = 1 << 16  # of an integer: far more than C++ can take
_GUARDS = {nodes.Mul: "wb_multiply", nodes.Pow: "wb_power"}


class OverBudget(BuildError):
    def __init__(self, excess: str) -> None:
        remedy = "Use fewer variants, or leave a long loop to C++."
        super().__init__([Problem(f"for one target, the template {excess}", remedy=remedy)])


class Budget:
    """What the variants of one unit have used so far."""

    def __init__(self) -> None:
        self.exceeded = False
        self.reset()

    def reset(self) -> None:
        self.characters = self.lines = self.steps = self.rounds = self.calls = 0

    def install(self, environment: jinja2.Environment) -> None:
        environment.globals["range"] = self.range
        environment.filters |= {"wb_multiply": _multiply, "wb_power": _power, "wb_sized": _sized}
        # Taking the context keeps Jinja from running these once, when it compiles.
        environment.filters["wb_round"] = jinja2.pass_context(lambda *_: self.count_round())
        environment.filters["wb_call"] = jinja2.pass_context(lambda *_: self.count_call())
        # Macros and captured blocks collect their output through this.
        environment.concat = _join  # type: ignore[method-assign]

    def range(self, *arguments: int) -> range:
        steps = range(*arguments)
        self.steps += len(steps[: limits.LOOP_STEPS + 1])
        _check_loops(self.steps)
        return steps

    def count_round(self) -> None:
        """Of any loop, since one over a list takes no steps of `range`."""
        self.rounds += 1
        _check_loops(self.rounds)

    def count_call(self) -> None:
        self.calls += 1
        if self.calls > limits.MACRO_CALLS:
            raise OverBudget(f"calls macros more than {limits.MACRO_CALLS:,} times")

    def charge(self, text: str) -> None:
        self.characters += len(text)
        self.lines += text.count("\n")
        _check_length(self.characters)
        if self.lines > limits.RENDERED_LINES:
            raise OverBudget(f"renders more than {limits.RENDERED_LINES:,} lines")

    def collect(self, pieces: Iterator[str]) -> str:
        collected = []
        for piece in pieces:
            self.charge(piece)
            collected.append(piece)
        return "".join(collected)


def guard_growth(tree: nodes.Template) -> None:
    """Routes loops, macros and the operators that can make a huge value through the checks."""
    _Guard().visit(tree)


class _Guard(NodeTransformer):
    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        self.generic_visit(node)
        if isinstance(node, nodes.For | nodes.Macro):
            nothing = nodes.Const(None, lineno=node.lineno, environment=node.environment)
            count = filtered(nothing, "wb_round" if isinstance(node, nodes.For) else "wb_call")
            node.body.insert(0, nodes.ExprStmt(count, lineno=node.lineno))
        if isinstance(node, nodes.Mul | nodes.Pow):
            return filtered(node.left, _GUARDS[type(node)], node.right)
        return filtered(node, "wb_sized") if isinstance(node, nodes.Add | nodes.Concat) else node


def _check_loops(count: int) -> None:
    if count > limits.LOOP_STEPS:
        raise OverBudget(f"loops more than {limits.LOOP_STEPS:,} times")


def _check_length(length: int) -> None:
    if length > limits.RENDERED_CHARACTERS:
        raise OverBudget(f"renders more than {limits.RENDERED_CHARACTERS >> 20} MiB")


def _check_bits(bits: int) -> None:
    if bits > _MOST_BITS:
        raise OverBudget(f"computes an integer of more than {_MOST_BITS:,} bits")


def _sized(value: Any) -> Any:
    if isinstance(value, Sized):
        _check_length(len(value))
    return value


def _multiply(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        _check_bits(a.bit_length() + b.bit_length())
    for items, count in ((a, b), (b, a)):
        if isinstance(items, str | list | tuple) and isinstance(count, int):
            _check_length(len(items) * count)
    return a * b


def _power(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int) and a:
        _check_bits((a.bit_length() - 1) * b)
    return a**b


def _join(pieces: Iterable[str]) -> str:
    pieces = list(pieces)
    _check_length(sum(map(len, pieces)))
    return "".join(pieces)

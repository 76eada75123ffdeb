"""A parsed expression, with its names resolved and its types known."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..dtypes import DType

__all__ = ["Expression", "Kind", "Needs", "Node", "Symbol", "Value", "common_kind", "spell"]

Value = int | float | str | DType


class Kind(enum.Enum):
    INT = "an integer"
    WIDE = "an integer of 2**63 or more"  # which only C++ and Jinja can use
    BOOL = "a truth value"
    FLOAT = "a float"
    DTYPE = "a dtype"
    TEXT = "a string"
    TENSOR = "a tensor"


class Needs(enum.Flag):
    """What must be known before a value is."""

    NOTHING = 0
    TARGET = enum.auto()
    VARIANT = enum.auto()
    CHOICE = enum.auto()  # an axis that the arguments choose: known in a variant, and in a call
    TUNING = enum.auto()  # always with VARIANT
    CALL = enum.auto()
    DEVICE = enum.auto()
    CODE = enum.auto()  # read back once it is compiled

    RUN_TIME = CALL | DEVICE | CODE
    ARGUMENTS = CALL | CHOICE


def spell(value: Value) -> str:
    """A value as a template's header writes it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:d}" if isinstance(value, int) else str(value)


def common_kind(kinds: set[Kind]) -> Kind | None:
    """Of a value that may be of any of these, if they go together."""
    if len(kinds) == 1:
        return next(iter(kinds))
    if kinds and kinds <= {Kind.BOOL, Kind.INT, Kind.WIDE}:
        return Kind.WIDE if Kind.WIDE in kinds else Kind.INT
    return None


@dataclass(frozen=True)
class Symbol:
    name: str
    role: str  # builtin, tensor, scalar, dimension, axis, constant or let
    kind: Kind
    needs: Needs
    definition: Expression | None = None  # absent for a constant that is given per target
    dtype: DType | None = None  # of a scalar, as the host holds it
    strides: int = 0  # of a strided tensor
    optional: bool = False  # of a tensor
    depth: int = 0  # this and the next: of the largest expression that defines it
    terms: int = 0


@dataclass(frozen=True)
class Node:
    op: str  # an operator, a function, or: literal, name, stride, negate, if
    kind: Kind
    operands: tuple[Node, ...] = ()
    value: Value = 0  # of a literal; the index of a stride
    symbol: Symbol | None = None  # of a name; the tensor of stride, given and aligned

    @cached_property
    def depth(self) -> int:
        """With the definitions of names written out, as in `terms`."""
        below = (operand.depth for operand in self.operands)
        return 1 + max(below, default=self.symbol.depth if self.symbol else 0)

    @cached_property
    def terms(self) -> int:
        below = sum(operand.terms for operand in self.operands)
        return 1 + below + (self.symbol.terms if self.symbol else 0)

    def nodes(self) -> Iterator[Node]:
        yield self
        for operand in self.operands:
            yield from operand.nodes()

    def symbols(self) -> Iterator[Symbol]:
        return (node.symbol for node in self.nodes() if node.symbol)


@dataclass(frozen=True)
class Expression:
    text: str
    root: Node

    @property
    def kind(self) -> Kind:
        return self.root.kind

    @cached_property
    def needs(self) -> Needs:
        needs = Needs.NOTHING
        for symbol in self.root.symbols():
            needs |= symbol.needs
        return needs

    @property
    def known_at_build_time(self) -> bool:
        return not self.needs & Needs.RUN_TIME

    def dependencies(self) -> dict[str, Symbol]:
        """Every symbol that the value depends on, each after those that define it."""
        found: dict[str, Symbol] = {}

        def visit(expression: Expression) -> None:
            for symbol in expression.root.symbols():
                if symbol.name not in found:
                    if symbol.definition:
                        visit(symbol.definition)
                    found[symbol.name] = symbol

        visit(self)
        return found

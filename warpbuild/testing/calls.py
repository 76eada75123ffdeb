"""A call of a kernel, described by its sizes and layout but with no data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from ..model.dtypes import DType
from ..model.expr import ArithmeticFault, Expression, Node, Symbol, Value, evaluate, untyped
from ..model.spec import Kernel, Tensor
from ..model.unit import spell

__all__ = ["ALIGNED", "MISALIGNED", "MIXED", "STRIDED", "Call", "Purpose", "Slot", "passed_tensors"]

ALIGNED = ""
MISALIGNED = "every tensor one element past an aligned address"
MIXED = "the first tensor one element past an aligned address"
STRIDED = "`strided` tensors transposed, and with gaps"


class Purpose(Enum):
    USUAL = auto()
    LARGE = auto()  # costly, so it runs in one order only
    GUESS = auto()  # a scalar may be out of its range, so only a difference between widths counts


@dataclass(frozen=True)
class Slot:
    """Where a tensor lies in memory of its own."""

    tensor: Tensor
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # these two are in elements
    offset: int

    @property
    def span(self) -> int:
        reach = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        return self.offset + (reach + 1 if all(self.shape) else 0)


def passed_tensors(kernel: Kernel) -> list[Tensor]:
    return [tensor for tensor in kernel.tensors if tensor.role != "scratch"]


@dataclass(frozen=True, eq=False)
class Call:
    kernel: Kernel
    values: Mapping[str, Value]  # of dtype axes, scalars and dimensions
    layout: str = ALIGNED
    absent: tuple[str, ...] = ()
    mostly: bool | None = None  # what nearly all elements of bool inputs are
    purpose: Purpose = Purpose.USUAL

    def with_values(self, changes: Mapping[str, Value]) -> Call:
        return replace(self, values={**self.values, **changes})

    @cached_property
    def key(self) -> str:
        values = [(name, spell(value)) for name, value in sorted(self.values.items())]
        return f"{values}{self.layout}{self.absent}{'' if self.mostly is None else self.mostly}"

    @property
    def scalars(self) -> dict[str, Value]:
        names = (*(scalar.name for scalar in self.kernel.scalars), *self.kernel.word_choices)
        return {name: self.values[name] for name in names}

    def arguments(self, tensors: Mapping[str, object]) -> dict[str, object]:
        """By name. Each item of a list runs as a call of its own would, so a list has one."""
        lists = {tensor.name: [tensors[tensor.name]] for tensor in self.kernel.lists}
        return {**self.scalars, **tensors, **lists}

    @cached_property
    def slots(self) -> tuple[Slot, ...] | None:
        """One for each tensor that is passed. None if these values give one no shape."""
        given = [tensor for tensor in passed_tensors(self.kernel) if tensor.name not in self.absent]
        try:
            slots = tuple(self._slot(tensor, tensor is given[0]) for tensor in given)
        except ArithmeticFault:
            return None
        return slots if all(n >= 0 for slot in slots for n in slot.shape) else None

    @property
    def size(self) -> int:
        return sum(math.prod(slot.shape) for slot in self.slots or ())

    def __str__(self) -> str:
        shown = {name: spell(value) for name, value in self.scalars.items()}
        shown |= {s.tensor.name: f"{s.dtype}{list(s.shape)}" for s in self.slots or ()}
        names = [argument.name for argument in self.kernel.arguments if argument.name in shown]
        text = f"{self.kernel.name}({', '.join(f'{name}={shown[name]}' for name in names)})"
        if self.mostly is not None:
            text += f", with nearly all bools {str(self.mostly).lower()}"
        return f"{text}, with {self.layout}" if self.layout else text

    def _slot(self, tensor: Tensor, is_first: bool) -> Slot:
        dtype = self._value(tensor.dtype)
        assert isinstance(dtype, DType)
        shape = tuple(self._integer(extent) for extent in tensor.shape)
        strides = [math.prod(shape[d + 1 :]) for d in range(len(shape))]
        if tensor.strided and self.layout == STRIDED:
            strides = [2 * math.prod(n + 1 for n in shape[:d]) for d in range(len(shape))]
        offset = self.layout == MISALIGNED or (self.layout == MIXED and is_first)
        return Slot(tensor, dtype, shape, tuple(strides), int(offset))

    def _integer(self, expression: Expression) -> int:
        value = self._value(expression)
        assert isinstance(value, int)
        return int(value)

    def _value(self, expression: Expression) -> Value:
        return untyped(evaluate(self._settled(expression.root), self._lookup))

    def _settled(self, node: Node) -> Node:
        """With each given() replaced by its value."""
        if node.op == "given" and node.symbol:
            return Node("literal", node.kind, value=node.symbol.name not in self.absent)
        if not node.operands:
            return node
        return replace(node, operands=tuple(map(self._settled, node.operands)))

    def _lookup(self, symbol: Symbol) -> Value:
        if symbol.name in self.values or not symbol.definition:
            return self.values[symbol.name]
        return self._value(symbol.definition)

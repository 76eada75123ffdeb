"""A call of a kernel, described by its sizes and layout but with no data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from ..model.dtypes import DType
from ..model.expr import ArithmeticFault, Expression, Symbol, Value, evaluate, spell, untyped
from ..model.spec import Kernel, Scalar, Tensor, Word
from .flavours import USUAL, Flavour
from .layouts import PLAIN, Layout

__all__ = ["Call", "Purpose", "Slot", "default_values", "passed_tensors"]


class Purpose(Enum):
    USUAL = auto()
    LARGE = auto()  # left out if it turns out too slow to simulate
    GUESS = auto()  # a scalar or the data may be out of range, so a fault at both widths is excused
    TIMING = auto()  # large, so its random data is repeated, which is quicker than drawing more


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


def default_values(kernel: Kernel) -> dict[str, Value]:
    """Each axis has its first value, unless its argument has a default."""
    values = {axis.name: axis.values[0] for axis in kernel.choices}
    others = (one for one in kernel.inputs if isinstance(one, Scalar | Word))
    return values | {one.name: one.default for one in others if one.default is not None}


def passed_tensors(kernel: Kernel) -> list[Tensor]:
    return [tensor for tensor in kernel.tensors if tensor.role != "scratch"]


@dataclass(frozen=True, eq=False)
class Call:
    kernel: Kernel
    values: Mapping[str, Value]  # of dtype axes, scalars and dimensions
    layout: Layout = PLAIN
    absent: tuple[str, ...] = ()
    multiprocessors: int = 0  # of a simulator, if not its usual few
    flavour: Flavour = USUAL
    draw: int = 0  # tells apart calls that differ only in their random data
    variant: str = ""  # the label that use() forces
    in_place: tuple[str, str] | None = None  # an input, and the written tensor that it also is
    purpose: Purpose = Purpose.USUAL
    guessed: str = ""  # the scalar whose value is a guess

    def with_values(self, changes: Mapping[str, Value]) -> Call:
        return replace(self, values={**self.values, **changes})

    @cached_property
    def data_key(self) -> str:
        """All that seeds its data."""
        values = [(name, spell(value)) for name, value in sorted(self.values.items())]
        return f"{values}{self.absent}{self.draw}"

    @cached_property
    def plan_key(self) -> str:
        return f"{self.data_key}{self.layout}{self.variant}{self.in_place}{self.multiprocessors}"

    @property
    def key(self) -> str:
        return self.plan_key + self.flavour.name

    def owner_of(self, tensor: str) -> str:
        """The tensor whose memory this one is in."""
        return self.in_place[0] if self.in_place and tensor == self.in_place[1] else tensor

    @property
    def scalars(self) -> dict[str, Value]:
        names = (*(scalar.name for scalar in self.kernel.scalars), *self.kernel.word_choices)
        return {name: self.values[name] for name in names}

    @property
    def switches(self) -> list[Value]:
        """The scalars that are bools or words."""
        return [value for value in self.scalars.values() if isinstance(value, bool | str)]

    def arguments(self, items: Sequence[Mapping[str, object]]) -> dict[str, object]:
        """By name. `items` has the tensors of each item of the lists, or just those of the call."""
        lists = {tensor.name: [item[tensor.name] for item in items] for tensor in self.kernel.lists}
        return {**self.scalars, **items[0], **lists}

    @cached_property
    def slots(self) -> tuple[Slot, ...] | None:
        """One for each tensor that is passed. None if these values give one no shape."""
        given = [tensor for tensor in passed_tensors(self.kernel) if tensor.name not in self.absent]
        try:
            slots = tuple(self._slot(tensor, tensor is given[0]) for tensor in given)
        except ArithmeticFault:
            return None
        return slots if all(n >= 0 for slot in slots for n in slot.shape) else None

    @cached_property
    def size(self) -> int:
        return sum(math.prod(slot.shape) for slot in self.slots or ())

    @property
    def is_empty(self) -> bool:
        return not all(all(slot.shape) for slot in self.slots or ())

    def can_have(self, flavour: Flavour) -> bool:
        return any(flavour.change_for(s.dtype) for s in self.slots or () if s.tensor.is_input)

    def __str__(self) -> str:
        shown = {name: spell(value) for name, value in self.scalars.items()}
        shown |= {s.tensor.name: f"{s.dtype}{list(s.shape)}" for s in self.slots or ()}
        shown |= {self.in_place[1]: self.in_place[0]} if self.in_place else {}
        names = [argument.name for argument in self.kernel.arguments if argument.name in shown]
        text = f"{self.kernel.name}({', '.join(f'{name}={shown[name]}' for name in names)})"
        forced = self.variant and f'use(variant="{self.variant}")'
        card = f"{self.multiprocessors} multiprocessors" if self.multiprocessors else ""
        notes = (self.flavour.name, str(self.layout), forced, card)
        return ", with ".join(filter(None, [text, *notes]))

    def _slot(self, tensor: Tensor, is_first: bool) -> Slot:
        dtype = self._value(tensor.dtype)
        assert isinstance(dtype, DType)
        shape = tuple(self._integer(extent) for extent in tensor.shape)
        strides = self.layout.strides(tensor, shape)
        return Slot(tensor, dtype, shape, strides, self.layout.offset(is_first))

    def _integer(self, expression: Expression) -> int:
        value = self._value(expression)
        assert isinstance(value, int)
        return int(value)

    def _value(self, expression: Expression) -> Value:
        return untyped(evaluate(expression.root, self._lookup))

    def _lookup(self, symbol: Symbol) -> Value:
        if symbol.role == "tensor":
            return symbol.name not in self.absent
        if symbol.name in self.values or not symbol.definition:
            return self.values[symbol.name]
        return self._value(symbol.definition)

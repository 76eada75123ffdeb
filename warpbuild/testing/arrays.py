"""The data of a call, and the memory that it is passed in."""

from __future__ import annotations

import copy
import inspect
import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from ..base.errors import fail, unknown
from ..model.dtypes import DType
from .calls import Call, Purpose, Slot
from .flavours import Array
from .hints import Hints

__all__ = ["Buffer", "Data", "cast", "generate", "numpy_dtype", "view_of"]

_MARGIN = 4096  # bytes on each side of a tensor, so that an index out of range finds no other
_ALIGNMENT = 256
_PERIOD = 262_139  # a prime, so that the rows of a tensor still differ


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, dtype.framework_name, dtype.framework_name))


def cast(values: Any, dtype: DType) -> Array:
    """As a kernel converts them. ml_dtypes would not saturate an 8-bit float."""
    with np.errstate(all="ignore"):
        if dtype.step:
            # Anything from the largest value up to the overflow rounds to the largest.
            values, most = np.array(values, float), dtype.overflow * (1 - 2**-10)
            values = np.where(np.isfinite(values), values.clip(-most, most), values)
        return np.array(values).astype(numpy_dtype(dtype))


def view_of(memory: Array, slot: Slot) -> Array:
    size = slot.dtype.size
    strides = [stride * size for stride in slot.strides]
    return np.ndarray(slot.shape, numpy_dtype(slot.dtype), memory, slot.offset * size, strides)


class Buffer:
    """A tensor in memory that is otherwise all `fill`."""

    start = _MARGIN

    def __init__(self, slot: Slot, fill: int, content: Array | None = None) -> None:
        size = 2 * _MARGIN + slot.span * slot.dtype.size + -slot.span * slot.dtype.size % 8
        spare = np.empty(size + _ALIGNMENT, np.uint8)
        self.slot, self.fill = slot, fill
        self.memory = spare[-spare.ctypes.data % _ALIGNMENT :][:size]
        self.array = view_of(self.memory[_MARGIN:], slot)
        self.memory.fill(fill)
        if content is not None:
            self.array[...] = content

    def seen_as(self, slot: Slot) -> Buffer:
        other = copy.copy(self)
        other.slot, other.array = slot, view_of(self.memory[_MARGIN:], slot)
        return other

    def is_written_outside(self) -> bool:
        rest = self.memory.copy()
        pattern = np.full(self.slot.dtype.size, self.fill, np.uint8).view(self.array.dtype)
        view_of(rest[_MARGIN:], self.slot)[...] = pattern.reshape(())
        return bool((rest != self.fill).any())


@dataclass(frozen=True)
class Data:
    call: Call
    inputs: Mapping[str, Array]  # the content of each `in` and `inout`

    def buffers(self, output_fill: int) -> dict[str, Buffer]:
        buffers = {
            slot.tensor.name: Buffer(slot, output_fill)
            if slot.tensor.role == "out"
            else Buffer(slot, 0xFF, self.inputs[slot.tensor.name])
            for slot in self.call.slots or ()
        }
        if self.call.in_place:
            read, written = self.call.in_place
            buffers[written] = buffers[read].seen_as(buffers[written].slot)
        return buffers

    def for_hint(self, function: Callable[..., Any]) -> dict[str, object]:
        """What a function of a test file may ask for. It gets floats as float64."""
        call, asked = self.call, inspect.signature(function).parameters
        known: dict[str, object] = dict.fromkeys(call.absent)
        known |= {n: numpy_dtype(v) if isinstance(v, DType) else v for n, v in call.values.items()}
        for slot in call.slots or ():
            if (array := self.inputs.get(slot.tensor.name)) is not None:
                dtype = float if slot.dtype.is_float else array.dtype
                known[slot.tensor.name] = array.astype(dtype) if slot.tensor.name in asked else None
        return known


def generate(call: Call, hints: Hints, seed: int) -> Data | None:
    """None if the test file has no inputs for these sizes."""
    rng = np.random.default_rng([seed, zlib.crc32(call.data_key.encode())])
    slots = {slot.tensor.name: slot for slot in call.slots or () if slot.tensor.role != "out"}
    data = Data(call, {name: _random(slot, call, rng) for name, slot in slots.items()})
    supplied = _with_supplied(data, hints, rng) if hints.inputs else data
    if not supplied or call.layout.expanded is None:
        return supplied
    # An expanded view holds only one slice.
    return Data(call, {n: Buffer(slots[n], 0, array).array for n, array in supplied.inputs.items()})


def _with_supplied(data: Data, hints: Hints, rng: np.random.Generator) -> Data | None:
    assert hints.inputs
    call = data.call
    supplied = hints.call(hints.inputs, {**data.for_hint(hints.inputs), "rng": rng})
    if supplied is None:
        return None
    at = hints.at(hints.inputs)
    if not isinstance(supplied, dict):
        remedy = "Return a dict of arrays by name, or None to skip the call."
        raise fail(f"`inputs` returned a {type(supplied).__name__}", at, remedy)
    inputs = dict(data.inputs)
    dtypes = {slot.tensor.name: slot.dtype for slot in call.slots or ()}
    for name, value in supplied.items():
        if name in call.absent:
            continue
        if name not in inputs:
            raise unknown("input tensor", str(name), list(inputs), at)
        try:
            inputs[name] = cast(np.broadcast_to(value, inputs[name].shape), dtypes[name])
        except (TypeError, ValueError) as error:
            remedy = f"Return numbers in the shape {list(inputs[name].shape)}, for {call}."
            raise fail(f"`inputs` returned an unusable '{name}': {error}", at, remedy) from None
    return Data(call, inputs)


def _random(slot: Slot, call: Call, rng: np.random.Generator) -> Array:
    repeats = call.purpose is Purpose.TIMING and math.prod(slot.shape) > _PERIOD
    with np.errstate(all="ignore"):
        drawn = call.flavour.draw(slot.dtype, (_PERIOD,) if repeats else slot.shape, rng)
    return np.resize(cast(drawn, slot.dtype), slot.shape) if repeats else cast(drawn, slot.dtype)

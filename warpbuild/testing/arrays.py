"""The data of a call, and the memory that it is passed in."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ..base.errors import fail, unknown
from ..model.dtypes import DType
from .calls import Call, Slot
from .hints import Hints

__all__ = ["Array", "Buffer", "Data", "generate", "numpy_dtype", "view_of"]

Array = NDArray[Any]

_MARGIN = 4096  # bytes on each side of a tensor, so that an index out of range finds no other
_ALIGNMENT = 256


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, dtype.framework_name, dtype.framework_name))


def view_of(memory: Array, slot: Slot) -> Array:
    size = slot.dtype.size
    strides = [stride * size for stride in slot.strides]
    return np.ndarray(slot.shape, numpy_dtype(slot.dtype), memory, slot.offset * size, strides)


class Buffer:
    """A tensor in memory that is otherwise all `fill`."""

    def __init__(self, slot: Slot, fill: int, content: Array | None = None) -> None:
        size = 2 * _MARGIN + slot.span * slot.dtype.size + -slot.span * slot.dtype.size % 8
        spare = np.empty(size + _ALIGNMENT, np.uint8)
        self.slot, self.fill = slot, fill
        self.memory = spare[-spare.ctypes.data % _ALIGNMENT :][:size]
        self.array = view_of(self.memory[_MARGIN:], slot)
        self.memory.fill(fill)
        if content is not None:
            self.array[...] = content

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
        return {
            slot.tensor.name: Buffer(slot, output_fill)
            if slot.tensor.role == "out"
            else Buffer(slot, 0xFF, self.inputs[slot.tensor.name])
            for slot in self.call.slots or ()
        }

    def for_hints(self) -> dict[str, object]:
        """What a test file's functions may ask for. They get floats as float64."""
        call = self.call
        known: dict[str, object] = dict.fromkeys(call.absent)
        known |= {n: numpy_dtype(v) if isinstance(v, DType) else v for n, v in call.values.items()}
        for slot in call.slots or ():
            if (array := self.inputs.get(slot.tensor.name)) is not None:
                known[slot.tensor.name] = array.astype(
                    float if slot.dtype.is_float else array.dtype
                )
        return known


def generate(call: Call, hints: Hints, seed: int) -> Data | None:
    """None if the test file has no inputs for these sizes."""
    rng = np.random.default_rng([seed, zlib.crc32(call.key.encode())])
    slots = {slot.tensor.name: slot for slot in call.slots or () if slot.tensor.role != "out"}
    data = Data(call, {name: _random(slot, rng, call.mostly) for name, slot in slots.items()})
    if not hints.inputs:
        return data
    supplied = hints.call(hints.inputs, {**data.for_hints(), "rng": rng})
    if supplied is None:
        return None
    at = hints.at(hints.inputs)
    if not isinstance(supplied, dict):
        remedy = "Return a dict of arrays by name, or None to skip the call."
        raise fail(f"`inputs` returned a {type(supplied).__name__}", at, remedy)
    inputs = dict(data.inputs)
    for name, value in supplied.items():
        if name in call.absent:
            continue
        if name not in slots:
            raise unknown("input tensor", str(name), list(slots), at)
        try:
            inputs[name] = np.broadcast_to(value, slots[name].shape).astype(inputs[name].dtype)
        except (TypeError, ValueError) as error:
            remedy = f"Return numbers in the shape {list(slots[name].shape)}, for {call}."
            raise fail(f"`inputs` returned an unusable '{name}': {error}", at, remedy) from None
    return Data(call, inputs)


def _random(slot: Slot, rng: np.random.Generator, mostly: bool | None) -> Array:
    dtype = slot.dtype
    values: Any
    if dtype.is_float:
        # Sixteenths are exact in every format, and so are their f32 sums, in any order.
        values = np.round(rng.standard_normal(slot.shape) * 16) / 16
    elif dtype.name == "bool" and mostly is not None:
        # Often the last element is the only odd one, and then a high lane decides any() or all().
        odd = np.array(rng.random(slot.shape) < 0.25 / max((1, *slot.shape)))
        odd.reshape(-1)[-1:] = True
        values = odd != mostly
    elif dtype.name == "bool":
        values = rng.integers(0, 2, slot.shape)
    else:
        values = rng.integers(max(dtype.limits[0], -100), 101, slot.shape)
    return np.asarray(values).astype(numpy_dtype(dtype))

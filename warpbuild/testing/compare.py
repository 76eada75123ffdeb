"""Compares what two runs of one call wrote."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import fail, unknown
from .arrays import Array, Data
from .hints import Hints, written_tensors

__all__ = ["Comparison", "Result"]

# Several roundings of a result, or for f32 and f64 the error of a long sum and of fast functions.
_TOLERANCES = {"bf16": 2e-2, "f16": 3e-3, "f32": 1e-4, "f64": 1e-10}
_LEAST_DIFFERENCES = {"f16": 2.0**-23, "f64": 1e-300}  # others: what flushing to zero may lose
_LEAST_NORMAL = 2.0**-126
_F32_NOISE, _F64_NOISE = 2.0**-22, 2.0**-50  # what is left of inputs of size 1 that cancel


@dataclass(frozen=True)
class Result:
    source: str  # as in "y[0] is 1 on sim32"
    outputs: Mapping[str, Array]
    fill: int | None = None  # the bytes of what was never written

    def unwritten(self, name: str) -> Array:
        array = self.outputs[name]
        if self.fill is None:
            return np.ones(array.shape, bool)
        pattern = int.from_bytes(bytes([self.fill]) * array.itemsize, "little")
        return np.asarray(array.view(f"u{array.itemsize}") == pattern)


class Comparison:
    def __init__(self, data: Data, hints: Hints) -> None:
        self._data = data
        self._hints = hints
        self._dtypes = {slot.tensor.name: slot.dtype for slot in data.call.slots or ()}
        # A result is no more exact than the coarsest float that went into it.
        usual = max((_TOLERANCES.get(dtype.name, 0) for dtype in self._dtypes.values()), default=0)
        self._tolerance = usual if hints.tolerance is None else hints.tolerance

    @cached_property
    def _noise(self) -> float:
        noise = 0.0
        for name, array in self._data.inputs.items():
            if self._dtypes[name].is_float and (finite := array[np.isfinite(array)]).size:
                unit = _F64_NOISE if self._dtypes[name].name == "f64" else _F32_NOISE
                noise = max(noise, unit * float(np.median(np.abs(finite.astype(float)))))
        return noise if self._tolerance else 0.0

    def difference(self, first: Result, second: Result, ignored: Collection[str] = ()) -> str:
        """Describes the first element that differs. Empty if none does."""
        for name in second.outputs:
            if name in ignored or not (differs := self._differs(name, first, second)).any():
                continue
            index = np.unravel_index(differs.argmax(), differs.shape)
            element = f"{name}[{', '.join(map(str, index))}]" if index else name
            one, other = (_shown(result.outputs[name][index]) for result in (first, second))
            return (
                f"{element} is {one} {first.source}, and {other} {second.source} "
                f"({differs.sum()} of {differs.size} differ)"
            )
        return ""

    def _differs(self, name: str, first: Result, second: Result) -> Array:
        a, b, dtype = first.outputs[name], second.outputs[name], self._dtypes[name]
        if a.tobytes() == b.tobytes():
            return np.zeros((), bool)
        if dtype.is_float:
            with np.errstate(all="ignore"):
                a, b = a.astype(float), b.astype(float)
                # A small element may be a difference of typical ones, and then has their error.
                sizes = np.abs(b[np.isfinite(b) & (b != 0) & ~self._is_fill(name, second)])
                typical = np.median(sizes) if sizes.size else 0.0
                least = _LEAST_DIFFERENCES.get(dtype.name, _LEAST_NORMAL)
                slack = max(self._tolerance * typical, self._noise, least)
                differs = ~np.isclose(a, b, self._tolerance, slack, equal_nan=True)
        else:
            differs = a.view(f"u{dtype.size}") != b.view(f"u{dtype.size}")
        if name in self._hints.partly_written:
            differs &= ~(first.unwritten(name) & second.unwritten(name))
        return np.asarray(differs)

    @staticmethod
    def _is_fill(name: str, result: Result) -> Array:
        return result.unwritten(name) & (result.fill is not None)

    def reference(self, like: Result, warp_size: int) -> Result | None:
        """What the test file says that the call should write."""
        hints = self._hints
        if not hints.reference:
            return None
        answer = hints.call(hints.reference, {**self._data.for_hints(), "warp_size": warp_size})
        at, names = hints.at(hints.reference), written_tensors(self._data.call.kernel)
        if not isinstance(answer, dict) and (answer is None or len(names) != 1):
            remedy = f"Return a dict of arrays, with some of these keys: {', '.join(names)}."
            raise fail(f"`reference` returned a {type(answer).__name__}", at, remedy)
        outputs = {}
        for name, value in (answer if isinstance(answer, dict) else {names[0]: answer}).items():
            if name not in names:
                raise unknown("output", str(name), names, at)
            if name not in like.outputs:
                continue
            shape = like.outputs[name].shape
            try:
                with np.errstate(all="ignore"):
                    outputs[name] = np.array(value).astype(like.outputs[name].dtype)
                cause = "" if outputs[name].shape == shape else f"has the shape {np.shape(value)}"
            except (TypeError, ValueError) as error:
                cause = f"is no array of numbers: {error}"
            if cause:
                remedy = f"Return numbers in the shape {shape}, for {self._data.call}."
                raise fail(f"the reference for '{name}' {cause}", at, remedy)
        return Result("in the reference", outputs)


def _shown(value: Any) -> str:
    return str(value) if value.dtype.kind in "iub" else f"{float(value):.9g}"

"""Compares what two runs of one call wrote."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..base.errors import fail, unknown
from ..model.dtypes import DTYPES
from .arrays import Data, cast
from .flavours import Array
from .hints import Hints, written_tensors

__all__ = ["Comparison", "Result", "sampling_step"]

_ARITHMETIC = DTYPES["f32"]  # in which kernels compute on smaller floats
_SHORT_SUM = 64  # terms, beyond which the noise grows
_MANY_ELEMENTS = 1024
_NEAR_MISS = 10  # times what is allowed
# Terms that cancel can round an update away, but not this many, and this share of them too.
_SKIPPED_COUNT, _SKIPPED_SHARE = 8, 0.1


def sampling_step(size: int) -> int:
    """Between the elements that stand for a large tensor. Odd, so as not to keep to one column."""
    return size >> 16 | 1 if size > 1 << 20 else 1


@dataclass(frozen=True)
class Result:
    source: str  # as in "y[0] is 1 on sim32"
    outputs: Mapping[str, Array]
    fill: int | None = None  # the bytes of what was never written
    unrounded: Mapping[str, Array] = field(default_factory=dict)  # behind its 8-bit floats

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
        self._zeroed = {tensor.name for tensor in data.call.kernel.tensors if tensor.zeroed}
        # A result is no more exact than the coarsest float that went into it.
        usual = max((dtype.tolerance for dtype in self._dtypes.values()), default=0)
        given = hints.tolerance
        # As a relative one, 1 or more would leave the floats beside the integers unchecked.
        self._tolerance = usual if given is None or given >= 1 else given
        self._integer_tolerance = given if given is not None and given >= 1 else 0

    @cached_property
    def _input_sizes(self) -> dict[str, float]:
        """The largest element of each float input, leaving out such as a mask's -1e30."""
        found = {}
        for name, array in self._data.inputs.items():
            if self._dtypes[name].is_float:
                sizes = np.abs(array.reshape(-1)[:: sampling_step(array.size)].astype(float))
                if (sizes := sizes[np.isfinite(sizes) & (sizes != 0)]).size:
                    found[name] = float(min(sizes.max(), 8 * np.median(sizes)))
        return found

    def _noise(self, output: str, count: int, sizes: Array) -> float:
        """What rounding may leave in an output of `count` elements, if its inputs cancel."""
        noise = 0.0
        for name, largest in self._input_sizes.items():
            unit = min(self._dtypes[name].noise, _ARITHMETIC.noise)
            if (terms := self._data.inputs[name].size / count) > 1:
                is_coarse = self._dtypes[output].noise > _ARITHMETIC.noise
                unit = self._dtypes[output].noise if is_coarse else unit
                # Atomics round at every step, and by more as the total grows.
                power = 1 if output in self._zeroed and is_coarse else 0.5
                unit *= max(1, terms / _SHORT_SUM) ** power
            noise = max(noise, unit * largest)
        # A long softmax is just small, and has not cancelled. Below its inputs' last bits, it has.
        if sizes.size > _MANY_ELEMENTS and sizes.max() > noise / 16:
            noise = min(noise, float(sizes.max()) / 256)
        return noise if self._tolerance else 0.0

    def _slack(self, name: str, expected: Result, count: int) -> float:
        """A small element may be a difference of typical ones, and then has their error."""
        values = expected.outputs[name].astype(float)
        sizes = np.abs(values[np.isfinite(values) & (values != 0) & ~self._is_fill(name, expected)])
        typical = float(np.median(sizes)) if sizes.size else 0.0
        noise = self._noise(name, count, sizes)
        return max(self._tolerance * typical, noise, self._dtypes[name].least)

    def allowance(self, name: str, sample: Result, count: int) -> tuple[float, float]:
        """The relative and absolute error that an output of `count` elements may have."""
        if not (dtype := self._dtypes[name]).is_float:
            return 0, self._integer_tolerance
        with np.errstate(all="ignore"):
            relative = self._tolerance + (dtype.step if self._tolerance else 0)
            return relative, self._slack(name, sample, count)

    def difference(self, first: Result, second: Result, ignored: Collection[str] = ()) -> str:
        """Describes the first element that differs. Empty if none does."""
        for name, output in second.outputs.items():
            if name in ignored or first.outputs[name].tobytes() == output.tobytes():
                continue
            if (differs := self._differs(name, first, second)).any():
                advice = self._advice(name, first, second)
            elif (differs := self._skipped(name, first, second)).any():
                advice = f"\nOne of the two leaves those elements of '{name}' as they were."
            else:
                continue
            index = np.unravel_index(differs.argmax(), differs.shape)
            element = f"{name}[{', '.join(map(str, index))}]" if index else name
            one, other = (_shown(result.outputs[name][index]) for result in (first, second))
            return (
                f"{element} is {one} {first.source}, and {other} {second.source} "
                f"({differs.sum()} of {differs.size} differ){advice}"
            )
        return ""

    def _advice(self, name: str, first: Result, second: Result) -> str:
        if not self._input_sizes or self._differs(name, first, second, leniently=True).any():
            return ""
        is_float = self._dtypes[name].is_float
        more = f"above {self._tolerance:g}" if is_float else f"of {self._integer_tolerance + 1:g}"
        where = self._hints.path.name
        return f"\nThat is close. If it is only rounding, set a `tolerance` {more} in {where}."

    def _differs(self, name: str, first: Result, second: Result, leniently: bool = False) -> Array:
        a, b, dtype = first.outputs[name], second.outputs[name], self._dtypes[name]
        if dtype.is_float:
            with np.errstate(all="ignore"):
                a, b = a.astype(float), b.astype(float)
                slack = self._slack(name, second, b.size)
                scale = _NEAR_MISS if leniently else 1
                # However small an error is, it can tip the rounding of an 8-bit float.
                relative = scale * self._tolerance + (dtype.step if self._tolerance else 0)
                differs = ~np.isclose(a, b, relative, scale * slack, equal_nan=True)
                if (exact := second.unrounded.get(name)) is not None:
                    error = scale * (self._tolerance * np.abs(exact) + slack)
                    least, most = (cast(exact + e, dtype).astype(float) for e in (-error, error))
                    differs |= (a < least) | (a > most)
                # Whether a sum of such data overflows, or to what, depends on its order.
                if not self._data.call.flavour.is_tame:
                    differs &= np.isfinite(a) | np.isfinite(b)
        elif dtype.name == "bool":
            differs = a.view("u1") != b.view("u1")
        else:
            # Unsigned, the distance cannot overflow.
            high, low = (
                np.asarray(f(a, b)).view(f"u{dtype.size}") for f in (np.maximum, np.minimum)
            )
            differs = np.subtract(high, low) > self._integer_tolerance + leniently
        if name in self._hints.partly_written:
            differs &= ~(first.unwritten(name) & second.unwritten(name))
        return np.asarray(differs)

    def _skipped(self, name: str, first: Result, second: Result) -> Array:
        """Where only one updates an `inout`. An optimiser's step may be less than the tolerance."""
        before, dtype = self._data.inputs.get(name), self._dtypes[name]
        if before is None or not dtype.is_float or self._data.call.flavour.floats:
            return np.zeros((), bool)
        with np.errstate(all="ignore"):
            before = before.astype(float)
            a, b = (np.abs(one.outputs[name].astype(float) - before) for one in (first, second))
            rounding = 2 * max(dtype.noise, dtype.step) * np.abs(before) + dtype.least
            updated = np.maximum(a, b) > rounding + self._noise(name, a.size, np.empty(0))
        skipped = updated & (np.minimum(a, b) == 0)
        is_clear = skipped.sum() >= max(_SKIPPED_COUNT, _SKIPPED_SHARE * updated.sum())
        return np.asarray(skipped & is_clear)

    @staticmethod
    def _is_fill(name: str, result: Result) -> Array:
        return result.unwritten(name) & (result.fill is not None)

    def reference(self, like: Result, warp_size: int) -> Result | None:
        """What the test file says that the call should write."""
        hints = self._hints
        if not hints.reference:
            return None
        known = {**self._data.for_hint(hints.reference), "warp_size": warp_size}
        answer = hints.call(hints.reference, known)
        at, names = hints.at(hints.reference), written_tensors(self._data.call.kernel)
        is_dict = isinstance(answer, dict)
        if not answer if is_dict else (answer is None or len(names) != 1):
            what = "an empty dict" if is_dict else f"a {type(answer).__name__}"
            remedy = f"Return a dict of arrays, with some of these keys: {', '.join(names)}."
            raise fail(f"`reference` returned {what}", at, remedy)
        outputs, unrounded = {}, {}
        for name, value in (answer if isinstance(answer, dict) else {names[0]: answer}).items():
            if name not in names:
                raise unknown("output", str(name), names, at)
            if name not in like.outputs:
                continue
            shape = like.outputs[name].shape
            try:
                outputs[name] = cast(value, self._dtypes[name])
                cause = "" if outputs[name].shape == shape else f"has the shape {np.shape(value)}"
            except (TypeError, ValueError) as error:
                cause = f"is no array of numbers: {error}"
            if cause:
                remedy = f"Return numbers in the shape {shape}, for {self._data.call}."
                raise fail(f"the reference for '{name}' {cause}", at, remedy)
            if self._dtypes[name].step:
                exact = np.array(value, float)
                if not np.array_equal(exact, outputs[name].astype(float), equal_nan=True):
                    unrounded[name] = exact
        return Result("in the reference", outputs, unrounded=unrounded)


def _shown(value: Any) -> str:
    return str(value) if value.dtype.kind in "iub" else f"{float(value):.9g}"

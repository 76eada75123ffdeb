"""Compares a claimed gradient with differences of a kernel's own results.

A random direction finds a disagreement anywhere in an input, and halving narrows it to one element.
Only that element's slopes, at several steps and to both sides, make it a fault. So a kink, as in
ReLU or a maximum, does not.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import ml_dtypes
import numpy as np

from .arrays import Data
from .flavours import Array
from .machines import Machine

__all__ = ["Slopes", "WeightedSum"]

_TOLERANCE = 2e-3  # of a slope, relative
_ROUNDINGS = 4  # how many a result may be off by
_STEPS = (1, 0.3, 0.1, 0.03)  # as shares of the usual one
_JUMP = 3  # how much steeper a small step may be than the usual one
_SUSPECTS = 2  # the directions to narrow down, for each input


def _precision(array: Array) -> float:
    return float(ml_dtypes.finfo(array.dtype).eps)  # type: ignore[no-untyped-call]


def _rms(values: Array) -> float:
    finite = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0


class WeightedSum:
    """The sum of a call's outputs, each element with a random weight."""

    def __init__(self, machine: Machine, variant: str, data: Data) -> None:
        self._machine, self._variant, self.data = machine, variant, data
        self.outputs = self._run(data)
        self.weights: dict[str, Array] = {}

    def draw_weights(self, names: Iterable[str], rng: np.random.Generator) -> None:
        self.weights = {}
        for name in names:
            output = self.outputs[name]
            weights = rng.normal(size=output.shape) * np.isfinite(output.astype(float))
            self.weights[name] = np.asarray(weights).astype(output.dtype)

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(output.astype(float)).all() for output in self.outputs.values())

    @property
    def precision(self) -> float:
        return max(map(_precision, self.weights.values()))

    def rise(self, name: str, moved: Array) -> tuple[float, float]:
        """How much the sum grows with this input in place of the call's, and the error of that."""
        outputs = self._run(Data(self.data.call, {**self.data.inputs, name: moved}))
        rise = squares = 0.0
        for output, weights in self.weights.items():
            used = weights != 0
            before, after = (one[output][used].astype(float) for one in (self.outputs, outputs))
            factors = weights[used].astype(float)
            rise += float(factors @ (after - before))
            squares += float(np.sum((factors * before * _precision(weights)) ** 2))
        return rise, _ROUNDINGS * squares**0.5

    def _run(self, data: Data) -> Mapping[str, Array]:
        return self._machine.run([data], self._variant)[0].outputs


class Slopes:
    """Of the sum, along one input."""

    def __init__(self, function: WeightedSum, name: str, gradient: Array) -> None:
        self._function, self._name = function, name
        self._input = function.data.inputs[name]
        self._values = self._input.astype(float).ravel()
        self._claimed = gradient.astype(float).ravel()
        self._tolerance = max(
            _TOLERANCE, _ROUNDINGS * max(_precision(gradient), function.precision)
        )
        step = max(function.precision, _precision(self._input)) ** (1 / 3)
        scales = np.maximum(abs(self._values), 0.2 * _rms(self._values) or 1)
        # Where the kernel gives NaN, as sqrt does below 0, so may its gradient.
        is_excused = ~np.isfinite(self._claimed) & (not function.is_finite)
        self._claimed[is_excused] = 0
        self._steps = np.where(np.isfinite(self._values) & ~is_excused, step * scales, 0)
        self.has_told = False  # whether a wrong gradient would have shown

    def disagreement(self, rng: np.random.Generator) -> str:
        movable = np.flatnonzero(self._steps)
        for _ in range(_SUSPECTS):
            signs = rng.choice([-1.0, 1.0], self._values.size)
            # One element can hide in the sum of many, and it is most often at an end.
            parts = (movable, movable[:1], movable[-1:]) if movable.size else ()
            suspects = next((part for part in parts if self._excess(part, signs) > 0), None)
            if suspects is None:
                break
            while suspects.size > 1:
                halves = np.array_split(suspects, 2)
                suspects = max(halves, key=lambda half: self._excess(half, signs))
            if found := self._disagreement_at(int(suspects[0])):
                return found
        return ""

    def _moved(self, change: Array) -> tuple[Array, Array]:
        """The input, and the change that is left after rounding."""
        moved = (self._values + change).astype(self._input.dtype)
        actual = np.where(change != 0, moved.astype(float) - self._values, 0)
        return moved.reshape(self._input.shape), actual

    def _excess(self, indices: Array, signs: Array) -> float:
        """By how much the claim misses along these elements, beyond what is allowed."""
        change = np.zeros_like(self._values)
        change[indices] = (self._steps * signs)[indices]
        (up, forth), (down, back) = self._moved(change), self._moved(-change)
        (rise, noise), (fall, _) = (self._function.rise(self._name, one) for one in (up, down))
        terms = (self._claimed * (forth - back))[indices]
        if not np.isfinite(terms).all() or not np.isfinite(rise - fall):
            return np.inf
        size = float(np.linalg.norm(terms))
        excess = abs(rise - fall - terms.sum()) - noise - self._tolerance * size
        self.has_told |= bool(excess <= 0 and (noise < size / 4 or rise == fall == size == 0))
        return float(excess)

    def _disagreement_at(self, index: int) -> str:
        lows, highs, slopes = [], [], []
        for share in (sign * share for share in _STEPS for sign in (1, -1)):
            change = np.zeros_like(self._values)
            change[index] = share * self._steps[index]
            moved, actual = self._moved(change)
            if not actual[index]:
                continue
            rise, noise = self._function.rise(self._name, moved)
            slopes.append(rise / actual[index])
            # Small steps see kinks and curves, but their noise must not hide what large ones show.
            error = noise / abs(actual[index])
            lows.append(slopes[-1] + (error if len(slopes) > 2 else -error))
            highs.append(slopes[-1] - (error if len(slopes) > 2 else -error))
        if len(slopes) < 2 or not np.isfinite(slopes).all():
            return ""
        claimed, low, high = self._claimed[index], min(lows), max(highs)
        steepest = max([0, *highs[2:], *(-slope for slope in lows[2:])])
        if steepest > _JUMP * max(map(abs, slopes[:2])):
            return ""  # they grow as the step shrinks, so the kernel jumps here
        spread = abs(slopes[0] - slopes[1])
        margin = spread + self._tolerance * (abs(slopes[0]) + _rms(self._claimed))
        if low - margin <= claimed <= high + margin:
            return ""
        place = [int(i) for i in np.unravel_index(index, self._input.shape)]
        return (
            f"At {self._name}{place}, which is {self._values[index]:.6g}, it gives {claimed:.6g}.\n"
            f"Differences of the kernel's results give {(slopes[0] + slopes[1]) / 2:.6g}."
        )

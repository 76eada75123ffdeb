"""Keeps account of what the calls that passed have shown, and so of what they have not."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from .call_check import Observation
from .calls import Call
from .hints import Hints, written_tensors
from .machines import Machine
from .planner import case_of
from .regions import Place
from .space import WIDE, Space

__all__ = ["Evidence", "Spread", "spread_of"]

_MOSTLY = 0.75
_MOST_FIELDS = 8


@dataclass(frozen=True)
class Spread:
    """What one call wrote to one output."""

    finite_share: float
    extremes: frozenset[float]  # of the finite values; none if it is an `inout` that did not change
    constants: frozenset[object]  # for each of its fields that has one value, the number and that

    @property
    def is_mostly_finite(self) -> bool:
        return self.finite_share >= _MOSTLY

    def tells_more_than(self, other: Spread) -> bool:
        if not other.is_mostly_finite:
            return self.finite_share > other.finite_share + 0.1
        return self.is_mostly_finite and bool(other.constants - self.constants)


def spread_of(seen: Observation, machine: str, output: str, hints: Hints) -> Spread | None:
    """None if the output is absent or empty."""
    result = seen.results[machine]
    if (array := result.outputs.get(output)) is None or not array.size:
        return None
    before = seen.data.inputs.get(output)
    fields = _field_count(seen.data.call, output, array.shape)
    if output in hints.partly_written and before is None:
        array, fields = array[~result.unwritten(output)], 1
    if not array.size or (before is not None and before.tobytes() == array.tobytes()):
        return Spread(1, frozenset(), frozenset(["unchanged"]))
    values = array.astype(float) if array.dtype.kind not in "iu" else array
    columns = (column[np.isfinite(column)] for column in values.reshape(-1, fields).T)
    ranges = {n: (c.min().item(), c.max().item()) for n, c in enumerate(columns) if c.size}
    return Spread(
        float(np.isfinite(values).mean()),
        frozenset(value for pair in ranges.values() for value in pair),
        frozenset((number, low) for number, (low, high) in ranges.items() if low == high),
    )


def _field_count(call: Call, output: str, shape: tuple[int, ...]) -> int:
    """In `stats: out f32[rows, 2]`, each of the two may be dull on its own."""
    tensor = next(tensor for tensor in call.kernel.tensors if tensor.name == output)
    is_fixed = bool(shape) and not tensor.shape[-1].dependencies()
    return shape[-1] if is_fixed and shape[-1] <= _MOST_FIELDS else 1


class Evidence:
    def __init__(self, machines: Mapping[str, Machine], space: Space, hints: Hints) -> None:
        self._machines = machines
        self._space = space
        self._hints = hints
        self.calls: list[Call] = []
        self.regions: set[Place] = set()
        self.hidden_regions: dict[str, set[Place]] = {}  # by call, if it gave only NaNs
        self.launched: dict[str, set[str]] = {name: set() for name in machines}  # their variants
        self.compared: dict[str, set[str]] = {name: set() for name in machines}
        self.steps: set[tuple[int, str, str]] = set()  # each after a width and its case
        self.unguessed: set[str] = set()  # the scalars that could not be varied
        # By output, and by a kind of call: the least and the greatest value that were compared.
        self._extremes: dict[str, dict[str, set[float]]] = {
            output: {} for output in written_tensors(space.kernel)
        }
        self._largest = 0
        self._spreads: list[tuple[Call, dict[str, Spread]]] = []
        # A kernel with no `in` tensor may well write the same in every call.
        reads = any(tensor.role == "in" for tensor in space.kernel.tensors)
        self._least_variety = 2 if reads else 1

    def add(self, seen: Observation) -> None:
        call, first = seen.data.call, next(iter(seen.results))
        self.calls.append(call)
        self._largest = max(self._largest, call.size)
        found = {name: spread_of(seen, first, name, self._hints) for name in sorted(seen.compared)}
        spreads = {name: spread for name, spread in found.items() if spread}
        self._spreads.append((call, spreads))
        for (output, spread), kind in itertools.product(spreads.items(), self._kinds(seen)):
            known = self._extremes[output].setdefault(kind, set())
            known |= spread.extremes if len(known) < 2 else set()
        is_all_nan = bool(spreads) and not any(spread.finite_share for spread in spreads.values())
        # NaNs are the right result of some other data, and hide a fault in the usual data.
        if is_all_nan and not call.flavour.name:
            self.hidden_regions[call.key] = seen.regions
        else:
            self.regions |= seen.regions
        for name in seen.results:
            if (route := seen.routes[name]).steps:
                width = self._machines[name].code.warp_size
                self.launched[name].add(route.variant)
                self.compared[name].update([route.variant] if found and not is_all_nan else [])
                self.steps.update((width, case_of(route.variant), s) for s, _ in route.steps)

    def _kinds(self, seen: Observation) -> Iterator[str]:
        """The kinds of call that this is one of. An output must change within each."""
        yield ""
        wide = [] if seen.data.call.is_empty else self._space.wide_sizes(seen.data.call)
        yield from (f" with {name} of {WIDE} or more" for name in wide)
        for name in seen.results:
            if not self._machines[name].is_simulator:
                yield " on the GPU"
            if (case := case_of(seen.routes[name].variant)) and wide:
                yield f" of the case '{case}'"

    def uncompared_outputs(self) -> list[str]:
        return [output for output, kinds in self._extremes.items() if not kinds]

    def unmoved_outputs(self) -> Iterator[tuple[str, str, set[float]]]:
        """Each with a kind of call in which it never changed, and its one finite value, if any."""
        for output, kinds in self._extremes.items():
            for kind, values in kinds.items():
                if len(values) < self._least_variety:
                    yield output, kind, values
                    break

    def dull_calls(self) -> list[tuple[Call, dict[str, Spread]]]:
        """Each with the outputs of which it tells little, since they hardly depend on its data."""
        unmoved = {output for output, _, _ in self.unmoved_outputs()}
        fed = [pair for pair in self._spreads if self.has_wide_data(pair[0])]
        counts = Counter(
            (name, one) for _, spreads in fed for name, s in spreads.items() for one in s.constants
        )

        def dull_parts(spreads: dict[str, Spread]) -> Iterator[tuple[str, Spread]]:
            for name, spread in spreads.items():
                least = 0 if name in unmoved else len(fed) // 4 + 1
                usual = frozenset(one for one in spread.constants if counts[name, one] > least)
                if usual or not spread.is_mostly_finite:
                    yield name, replace(spread, constants=usual)

        return [(call, dull) for call, spreads in fed if (dull := dict(dull_parts(spreads)))]

    def has_wide_data(self, call: Call) -> bool:
        """Whether other data could make a difference to more than a few lanes."""
        is_usual = not call.flavour.name and not call.guessed
        is_wide = call.size >= min(WIDE // 2, self._largest // 2)
        return is_usual and is_wide and not call.is_empty

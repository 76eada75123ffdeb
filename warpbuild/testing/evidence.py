"""Keeps account of what the calls that passed have shown, and so of what they have not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Spread:
    """What one call wrote to one output."""

    finite_share: float
    extremes: frozenset[float]  # of the finite values; none if it is an `inout` that did not change

    @property
    def is_mostly_finite(self) -> bool:
        return self.finite_share >= _MOSTLY

    def tells_more_than(self, other: Spread) -> bool:
        if not other.is_mostly_finite:
            return self.finite_share > other.finite_share + 0.1
        return self.is_mostly_finite and bool(self.extremes - other.extremes)


def spread_of(seen: Observation, machine: str, output: str, hints: Hints) -> Spread | None:
    """None if the output is absent or empty."""
    result = seen.results[machine]
    if (array := result.outputs.get(output)) is None or not array.size:
        return None
    before = seen.data.inputs.get(output)
    if output in hints.partly_written and before is None:
        array = array[~result.unwritten(output)]
    if not array.size or (before is not None and before.tobytes() == array.tobytes()):
        return Spread(1, frozenset())
    values = array.astype(float) if array.dtype.kind not in "iu" else array
    finite = values[np.isfinite(values)]
    extremes = (finite.min().item(), finite.max().item()) if finite.size else ()
    return Spread(finite.size / values.size, frozenset(extremes))


class Evidence:
    def __init__(self, machines: Mapping[str, Machine], space: Space, hints: Hints) -> None:
        self._machines = machines
        self._space = space
        self._hints = hints
        self.calls: list[Call] = []
        self.regions: set[Place] = set()
        self.launched: dict[str, set[str]] = {name: set() for name in machines}  # their variants
        self.compared: dict[str, set[str]] = {name: set() for name in machines}
        self.steps: set[tuple[str, str]] = set()  # each with its case
        self.unguessed: set[str] = set()  # the scalars that could not be varied
        # By output, and by a kind of call: the least and the greatest value that were compared.
        self._extremes: dict[str, dict[str, set[float]]] = {
            output: {} for output in written_tensors(space.kernel)
        }
        self._largest = 0
        self._spreads: list[tuple[Call, dict[str, Spread]]] = []
        # A kernel that reads nothing may well write the same in every call.
        reads = any(tensor.is_input for tensor in space.kernel.tensors)
        self._least_variety = 2 if reads else 1

    def add(self, seen: Observation) -> None:
        call, first = seen.data.call, next(iter(seen.results))
        self.calls.append(call)
        self.regions |= seen.regions
        self._largest = max(self._largest, call.size)
        found = {name: spread_of(seen, first, name, self._hints) for name in sorted(seen.compared)}
        spreads = {name: spread for name, spread in found.items() if spread}
        self._spreads.append((call, spreads))
        kinds = ["", *(f" with {name} of {WIDE} or more" for name in self._space.wide_sizes(call))]
        kinds += [" on the GPU" for name in seen.results if not self._machines[name].is_simulator]
        for output, spread in spreads.items():
            for kind in kinds:
                known = self._extremes[output].setdefault(kind, set())
                known |= spread.extremes if len(known) < 2 else set()
        is_telling = any(s.finite_share for s in spreads.values()) or (found and not spreads)
        for name in seen.results:
            if (route := seen.routes[name]).steps:
                self.launched[name].add(route.variant)
                self.compared[name].update([route.variant] if is_telling else [])
                self.steps.update((case_of(route.variant), step) for step, _ in route.steps)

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
        counts = Counter((name, s.extremes) for _, spreads in fed for name, s in spreads.items())

        def is_dull(output: str, spread: Spread) -> bool:
            is_usual = output in unmoved or counts[output, spread.extremes] > len(fed) // 4 + 1
            return not spread.is_mostly_finite or (len(spread.extremes) < 2 and is_usual)

        dull = ((call, {n: s for n, s in one.items() if is_dull(n, s)}) for call, one in fed)
        return [(call, spreads) for call, spreads in dull if spreads]

    def has_wide_data(self, call: Call) -> bool:
        """Whether other data could make a difference to more than a few lanes."""
        is_usual = not call.flavour.name and not call.guessed
        is_wide = call.size >= min(WIDE // 2, self._largest // 2)
        return is_usual and is_wide and not call.is_empty

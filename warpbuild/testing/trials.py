"""Runs one call on one simulator, settling what a GPU leaves open in several ways."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from .arrays import Data
from .compare import Comparison, Result
from .hints import Hints
from .machines import FRESH_OUTPUT, ONES, REVERSE, Fault, Machine, Trial

__all__ = ["Trials", "shuffled"]

# As in runtime/sim/trial.h.
_ABSENT_LANE, _FRESH_SHARED, _FRESH_SCRATCH = 1, 2, 4
_FIRST_SHUFFLED = 2

_SOURCES = {
    _ABSENT_LANE: "a lane that is not there",
    _FRESH_SHARED: "uninitialised shared memory",
    _FRESH_SCRATCH: "uninitialised scratch",
    FRESH_OUTPUT: "what an output held before the call",
}
_REMEDIES = {
    _ABSENT_LANE: "Make the block whole warps with `warp_size`, or give the operation a width.",
    _FRESH_SHARED: "Write it first, with a barrier between the write and the read.",
    _FRESH_SCRATCH: "Write it first, or declare it `zeroed`.",
    FRESH_OUTPUT: "Write every element, declare it `zeroed`, or list it under `partly_written`.",
}
# fmaxf drops the usual NaN, but not these: zero, and a large number in every format.
_ZEROS, _LARGE = 0x00, 0x7B


def shuffled(seed: int) -> int:
    """An order of threads."""
    return _FIRST_SHUFFLED + seed % (1 << 31)


class Trials:
    def __init__(
        self, machine: Machine, variant: str, data: Data, hints: Hints, ignored: Collection[str]
    ) -> None:
        self._machine = machine
        self._variant = variant
        self._data = data
        self._hints = hints
        self._ignored = ignored
        self._target = machine.name
        self._comparison = Comparison(data, hints)

    def check(self, usual: Result, seed: int, is_thorough: bool) -> None:
        """Raises Fault unless the call writes the same in every trial."""
        for order, fill in [(REVERSE, _ZEROS), *[(shuffled(seed), _LARGE)] * is_thorough]:
            # Both are changed at once, and told apart only if that makes a difference.
            trial = Trial(order, sum(_SOURCES), fill)
            if not self._comparison.difference(usual, self._run(trial)):
                continue
            self._refuse_undefined_values(usual, fill)
            source = "in reverse" if order == REVERSE else "in a shuffled order"
            other, usual_order = self._run(trial, source), replace(usual, source="in order")
            marked = (*self._ignored, *self._hints.depends_on_order)
            if difference := self._comparison.difference(usual_order, other, marked):
                cause = "the result depends on the order in which threads run"
                remedy = (
                    "Look for a missing barrier or atomic. If the order may show, list the output "
                    f"under `depends_on_order` in {self._hints.path.name}."
                )
                raise Fault(cause, difference, remedy, self._target)

    def _refuse_undefined_values(self, usual: Result, fill: int) -> None:
        for source, what in _SOURCES.items():
            other = self._run(Trial(filled=source, fill=fill), f"when they are {fill:#04x}")
            with_ones = replace(usual, source=f"when undefined bytes are {ONES:#04x}")
            if difference := self._comparison.difference(with_ones, other, self._ignored):
                cause, remedy = f"the result depends on {what}", _REMEDIES[source]
                try:
                    self._run(Trial(filled=source, fill=_LARGE, trapped=source))
                except Fault as first_read:
                    difference += f"\nThe first such read: {first_read.cause}"
                raise Fault(cause, difference, remedy, self._target)

    def _run(self, trial: Trial, source: str = "") -> Result:
        return replace(self._machine.run([self._data], self._variant, trial)[0], source=source)

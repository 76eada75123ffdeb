"""Runs one call on one simulator, settling what a GPU leaves open in several ways."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from .arrays import Buffer, Data
from .calls import Purpose
from .compare import Comparison, Result
from .hints import Hints
from .library import Library

__all__ = ["Fault", "Trials", "collect", "environment"]

# As in runtime/sim/trial.h.
_ABSENT_LANE, _FRESH_SHARED, _FRESH_SCRATCH, _FRESH_OUTPUT = 1, 2, 4, 8
_FORWARD, _REVERSE, _FIRST_SHUFFLED = 0, 1, 2

_SOURCES = {
    _ABSENT_LANE: "a lane that is not there",
    _FRESH_SHARED: "uninitialised shared memory",
    _FRESH_SCRATCH: "uninitialised scratch",
    _FRESH_OUTPUT: "what an output held before the call",
}
_REMEDIES = {
    _ABSENT_LANE: "Make the block whole warps with `warp_size`, or give the operation a width.",
    _FRESH_SHARED: "Write it first, with a barrier between the write and the read.",
    _FRESH_SCRATCH: "Write it first, or declare it `zeroed`.",
    _FRESH_OUTPUT: "Write every element, declare it `zeroed`, or list it under `partly_written`.",
}
# fmaxf drops the usual NaN, but not these: zero, and a large number in every format.
_ONES, _ZEROS, _LARGE = 0xFF, 0x00, 0x7B


class Fault(Exception):
    """The kernel is wrong."""

    def __init__(self, cause: str, details: str = "", remedy: str = "", target: str = "") -> None:
        super().__init__(cause)
        self.cause, self.details, self.remedy, self.target = cause, details, remedy, target

    @property
    def timed_out(self) -> bool:
        return self.cause.startswith("time limit")


@contextmanager
def environment(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


def collect(buffers: Mapping[str, Buffer], source: str, fill: int, target: str) -> Result:
    written = {name: buffer for name, buffer in buffers.items() if buffer.slot.tensor.role != "in"}
    for name, buffer in written.items():
        if buffer.is_written_outside():
            raise Fault(f"the kernel writes outside the elements of '{name}'", target=target)
    return Result(source, {name: buffer.array for name, buffer in written.items()}, fill)


@dataclass(frozen=True)
class _Trial:
    order: int = _FORWARD
    filled: int = 0  # the sources that give `fill`
    fill: int = _ONES
    trapped: int = 0


class Trials:
    def __init__(self, library: Library, hints: Hints, data: Data, target: str, seed: int) -> None:
        self._package = library.package
        self._hints = hints
        self._data = data
        self._target = target
        self._shuffled = _FIRST_SHUFFLED + seed % (1 << 31)
        self._comparison = Comparison(data, hints)

    def settled_result(self) -> Result:
        """What the call writes. Raises Fault unless that is the same in every trial."""
        usual = self._run(_Trial(), "as usual")
        others = [(_REVERSE, _ZEROS), (self._shuffled, _LARGE)]
        for order, fill in [] if self._data.call.purpose is Purpose.LARGE else others:
            # Both are changed at once, and told apart only if that makes a difference.
            trial = _Trial(order, sum(_SOURCES), fill)
            if not self._comparison.difference(usual, self._run(trial)):
                continue
            self._refuse_undefined_values(usual, fill)
            source = "in reverse" if order == _REVERSE else "in a shuffled order"
            other, usual_order = self._run(trial, source), replace(usual, source="in order")
            marked = self._hints.depends_on_order
            if difference := self._comparison.difference(usual_order, other, marked):
                cause = "the result depends on the order in which threads run"
                remedy = (
                    "Look for a missing barrier or atomic. If the order may show, list the output "
                    f"under `depends_on_order` in {self._hints.path.name}."
                )
                raise Fault(cause, difference, remedy, self._target)
        return replace(usual, source=f"on {self._target}")

    def _refuse_undefined_values(self, usual: Result, fill: int) -> None:
        for source, what in _SOURCES.items():
            other = self._run(_Trial(filled=source, fill=fill), f"when they are {fill:#04x}")
            with_ones = replace(usual, source=f"when undefined bytes are {_ONES:#04x}")
            if difference := self._comparison.difference(with_ones, other):
                cause, remedy = f"the result depends on {what}", _REMEDIES[source]
                try:
                    self._run(_Trial(filled=source, fill=_LARGE, trapped=source))
                except Fault as first_read:
                    difference += f"\nThe first such read: {first_read.cause}"
                raise Fault(cause, difference, remedy, self._target)

    def _run(self, trial: _Trial, source: str = "") -> Result:
        call, package = self._data.call, self._package
        fill = trial.fill if trial.filled & _FRESH_OUTPUT else _ONES
        buffers = self._data.buffers(fill)
        tensors = {name: buffer.array for name, buffer in buffers.items()}
        settings = f"{trial.order} {trial.filled} {trial.fill} {trial.trapped}"
        try:
            with environment("_WARPBUILD_SIM_TRIAL", settings), package.use(self._target):
                getattr(package, call.kernel.name)(**call.arguments(tensors))
        except package.DeviceError as error:
            message = str(error).removeprefix(f"{call.kernel.name}: on {self._target}, ")
            cause, _, details = message.partition("\n")
            if trial.order != _FORWARD:
                details += "\nThreads and blocks ran out of order, and undefined values differed."
            raise Fault(cause, details.strip("\n"), target=self._target) from None
        return collect(buffers, source, fill, self._target)

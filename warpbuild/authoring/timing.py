"""Times a call on the GPU with a cold cache, beside a copy of as many bytes."""

from __future__ import annotations

import functools
import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from ..base.errors import BuildError, fail
from ..testing import gpu as gpus
from ..testing.arrays import generate
from ..testing.calls import Call
from ..testing.gpu import Gpu
from ..testing.hints import Hints
from ..testing.library import Library

__all__ = ["Staged", "Timing", "find_gpu_to_time", "median_seconds", "time_call"]

_IN_A_ROW = 5  # a run after another kernel must fetch its code, so few runs may be of that kind
_PAGE = 8192
_FLUSHED_BYTES = 1 << 29  # twice the largest cache, which is the MI300X's
_HEAD_START_CYCLES = 500_000

_Step = Callable[[], object]


class Timing(msgspec.Struct, frozen=True):
    kernel: str
    call: str
    variant: str
    seconds: float
    bytes: int  # of its tensors, with an `inout` counted twice
    copy_seconds: float


def find_gpu_to_time(elsewhere: str) -> Gpu:
    """`elsewhere` says how to use another machine's."""
    try:
        return gpus.find_gpu()
    except BuildError as error:
        problem = error.problems[0]
        remedy = f"{problem.remedy}\n{elsewhere}"
        raise fail(f"timing needs a GPU: {problem.cause}", remedy=remedy) from None


class Staged:
    """A call, with its tensors on the GPU."""

    def __init__(self, call: Call, hints: Hints, library: Library, gpu: Gpu) -> None:
        self._at, self._package, self._gpu = hints.definition("shapes"), library.package, gpu
        if not (data := generate(call, hints, seed=0)):
            raise fail(f"`inputs` gives nothing for {call}", self._at, "List other sizes.")
        self.data, torch = data, gpu.torch
        self._function = getattr(library.package, call.kernel.name)
        with self.blaming_the_shape():
            self.originals = {name: gpu.contiguous(array) for name, array in data.inputs.items()}
            self.tensors = {name: tensor.clone() for name, tensor in self.originals.items()}
            for slot in call.slots or ():
                if not slot.tensor.is_input:
                    dtype = getattr(torch, slot.dtype.framework_name)
                    self.tensors[slot.tensor.name] = torch.empty(
                        slot.shape, dtype=dtype, device=gpu.device
                    )
        self._updated = [
            one.name
            for one in call.kernel.tensors
            if one.role == "inout" and one.name in self.tensors
        ]
        self._arguments = call.arguments([self.tensors])

    @property
    def moved_bytes(self) -> int:
        return sum(self.tensors[name].nbytes for name in (*self.tensors, *self._updated))

    @contextmanager
    def blaming_the_shape(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError, RuntimeError, MemoryError) as error:
            cause = f"{self.data.call} cannot run: {error}"
            raise fail(cause, self._at, "Correct that shape.") from None

    def restore(self) -> None:
        for name in self._updated:
            self.tensors[name].copy_(self.originals[name])

    def plan(self, variant: str | None = None) -> str:
        """The label of the variant that would run."""
        with self._package.use(self._gpu.target, variant=variant):
            return str(self._package.plan(self._function, **self._arguments).variant)

    def run(self, variant: str | None = None) -> None:
        with self._package.use(self._gpu.target, variant=variant):
            self._function(**self._arguments)


def time_call(call: Call, hints: Hints, library: Library, gpu: Gpu) -> Timing:
    staged = Staged(call, hints, library, gpu)
    with staged.blaming_the_shape():
        moved, variant = staged.moved_bytes, staged.plan()
        # A copy of a ragged size is a few microseconds slower, which would flatter the kernel.
        half = moved // 2 // _PAGE * _PAGE or moved // 2
        copy = functools.partial(gpu.empty(half).copy_, gpu.empty(half))
        seconds, copy_seconds = median_seconds(gpu, [staged.run, copy], staged.restore)
    return Timing(str(call.kernel.name), str(call), variant, seconds, moved, copy_seconds)


def median_seconds(
    gpu: Gpu, steps: Sequence[_Step], prepare: _Step | None = None, runs: int = 30
) -> list[float]:
    """The steps take turns, so that a drift of the clocks hits all alike."""
    cuda, flushed = gpu.torch.cuda, gpu.empty(_FLUSHED_BYTES)
    events: list[list[Any]] = [[] for _ in steps]
    for done in range(0, runs, _IN_A_ROW):
        for own, step in zip(events, steps, strict=True):
            for _ in range(min(_IN_A_ROW, runs - done)):
                start, end = (cuda.Event(enable_timing=True) for _ in range(2))
                if prepare:
                    prepare()
                # The GPU stays busy while the host queues the step, so that wait is not timed.
                cuda._sleep(_HEAD_START_CYCLES)
                flushed.zero_()
                start.record()
                step()
                end.record()
                own.append((start, end))
    cuda.synchronize()
    return [statistics.median(a.elapsed_time(b) for a, b in own) / 1e3 for own in events]

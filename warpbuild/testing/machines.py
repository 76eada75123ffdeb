"""What a kernel runs on in a test: each of its simulators, and perhaps a GPU."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model.manifest import CodeObjectRecord
from .arrays import Buffer, Data, view_of
from .calls import Call, Slot
from .compare import Result
from .gpu import Gpu
from .library import Library

__all__ = [
    "FORWARD",
    "FRESH_OUTPUT",
    "ONES",
    "REVERSE",
    "TIME_LIMIT_VARIABLE",
    "Device",
    "Fault",
    "Machine",
    "Refusal",
    "Trial",
    "environment",
    "machines_for",
]

TIME_LIMIT_VARIABLE = "WARPBUILD_SIM_TIMEOUT"
FORWARD, REVERSE, FRESH_OUTPUT = 0, 1, 8  # as in runtime/sim/trial.h
ONES = 0xFF


class Fault(Exception):
    """The kernel is wrong."""

    def __init__(self, cause: str, details: str = "", remedy: str = "", target: str = "") -> None:
        super().__init__(cause)
        self.cause, self.details, self.remedy, self.target = cause, details, remedy, target

    @property
    def timed_out(self) -> bool:
        return self.cause.startswith("time limit")


class Refusal(Exception):
    """The dispatcher does not take a call."""


@dataclass(frozen=True)
class Trial:
    """How a simulator settles what a GPU leaves open."""

    order: int = FORWARD
    filled: int = 0  # the sources of undefined values that give `fill`
    fill: int = ONES
    trapped: int = 0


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


class Machine(ABC):
    is_simulator: bool

    def __init__(self, name: str, target: str | None, code: CodeObjectRecord, package: Any) -> None:
        self.name = name
        self.code = code
        self._target = target  # as use() takes it
        self._package = package
        self._memory: dict[str, Any] = {}
        # By its label, the steps of each variant that some call could launch.
        self.variants: dict[str, list[str]] = {}
        for function in code.functions:
            if function.can_run:
                self.variants.setdefault(function.variant, []).append(function.step)

    def blank_arguments(self, call: Call) -> dict[str, object]:
        """Good only for planning, on any machine of this kind."""
        return call.arguments([{s.tensor.name: self._untouched(call, s) for s in call.slots or ()}])

    def plan(self, call: Call, arguments: Mapping[str, object]) -> Any:
        """A variant is forced only where it exists and fits, so that the others can be compared."""
        for variant in dict.fromkeys([call.variant if call.variant in self.variants else "", ""]):
            try:
                with self._selected(call, variant):
                    return self._package.plan(call.kernel.name, **arguments)
            except (TypeError, ValueError, OverflowError) as error:
                reason = str(error)
        raise Refusal(reason)

    def run(self, items: Sequence[Data], variant: str, trial: Trial | None = None) -> list[Result]:
        """Makes one call, with a result for each item. Only a kernel with lists takes several."""
        call, trial = items[0].call, trial or Trial()
        fill = trial.fill if trial.filled & FRESH_OUTPUT else ONES
        buffers = [data.buffers(fill) for data in items]
        shared = {name: b for name, b in buffers[0].items() if not b.slot.tensor.is_list}
        buffers = [own | shared for own in buffers]
        forced = variant if call.variant == variant else ""
        with self._selected(call, forced):
            self._launch(call, buffers, trial)
        return [self._collect(own, fill) for own in buffers]

    @contextmanager
    def _selected(self, call: Call, variant: str) -> Iterator[None]:
        count = call.multiprocessors
        card = environment("_WARPBUILD_SIM_MULTIPROCESSORS", str(count)) if count else nullcontext()
        with card, self._package.use(self._target, variant=variant or None):
            yield

    def _collect(self, buffers: Mapping[str, Buffer], fill: int) -> Result:
        written = {name: b for name, b in buffers.items() if b.slot.tensor.role != "in"}
        for name, buffer in written.items():
            if buffer.is_written_outside():
                raise Fault(f"the kernel writes outside the elements of '{name}'", target=self.name)
        source = f"on {self.name}" if self.is_simulator else "on the GPU"
        return Result(source, {name: buffer.array for name, buffer in written.items()}, fill)

    def _untouched(self, call: Call, slot: Slot) -> Any:
        """Host memory that is never touched takes no room."""
        name, needed = call.owner_of(slot.tensor.name), slot.span * slot.dtype.size + 8
        if len(self._memory.get(name, ())) < needed:
            self._memory[name] = self._allocate(16 * -(-needed // 8))
        return self._view(self._memory[name], slot)

    @abstractmethod
    def _allocate(self, size: int) -> Any:
        """Bytes that start at a multiple of 256."""

    @abstractmethod
    def _view(self, memory: Any, slot: Slot) -> Any: ...

    @abstractmethod
    def _launch(self, call: Call, items: Sequence[Mapping[str, Buffer]], trial: Trial) -> None: ...


class Simulator(Machine):
    is_simulator = True

    def _allocate(self, size: int) -> Any:
        memory = np.empty(size + 256, np.uint8)
        return memory[-memory.ctypes.data % 256 :]

    def _view(self, memory: Any, slot: Slot) -> Any:
        return view_of(memory, slot)

    def _launch(self, call: Call, items: Sequence[Mapping[str, Buffer]], trial: Trial) -> None:
        arrays = [{name: buffer.array for name, buffer in item.items()} for item in items]
        settings = f"{trial.order} {trial.filled} {trial.fill} {trial.trapped}"
        try:
            with environment("_WARPBUILD_SIM_TRIAL", settings):
                getattr(self._package, call.kernel.name)(**call.arguments(arrays))
        except self._package.DeviceError as error:
            message = str(error).removeprefix(f"{call.kernel.name}: on {self.name}, ")
            cause, _, details = message.partition("\n")
            if trial.order != FORWARD:
                details += "\nThreads and blocks ran out of order, and undefined values differed."
            raise Fault(cause, details.strip("\n"), target=self.name) from None


class Device(Machine):
    is_simulator = False

    def __init__(self, gpu: Gpu, code: CodeObjectRecord, package: Any) -> None:
        super().__init__(gpu.label, gpu.target, code, package)
        self._gpu = gpu
        self.is_broken = False  # after an error, a GPU's context fails every later call

    def _allocate(self, size: int) -> Any:
        return self._gpu.empty(size)

    def _view(self, memory: Any, slot: Slot) -> Any:
        typed = memory.view(getattr(self._gpu.torch, slot.dtype.framework_name))
        return typed.as_strided(slot.shape, slot.strides, typed.storage_offset() + slot.offset)

    def _launch(self, call: Call, items: Sequence[Mapping[str, Buffer]], trial: Trial) -> None:
        memories = {id(b.memory): b.memory for item in items for b in item.values()}
        try:
            stored = {key: self._gpu.upload(memory) for key, memory in memories.items()}
            tensors = [
                {n: self._view(stored[id(b.memory)][b.start :], b.slot) for n, b in item.items()}
                for item in items
            ]
            getattr(self._package, call.kernel.name)(**call.arguments(tensors))
            for key, memory in memories.items():
                memory[:] = self._gpu.array(stored[key])
        except RuntimeError as error:
            self.is_broken = True
            cause, _, details = str(error).partition("\n")
            raise Fault(f"the GPU failed: {cause}", details, target=self.name) from None


def machines_for(library: Library, kernel: str, gpu: Gpu | None) -> dict[str, Machine]:
    """By name. The GPU is the last."""
    codes = {code.target: code for code in library.manifest.code_objects if code.kernel == kernel}
    machines: list[Machine] = [
        Simulator(name, name, code, library.package)
        for name, code in codes.items()
        if name.startswith("sim")
    ]
    if gpu and (usable := [name for name in library.targets_on(gpu) if name in codes]):
        machines.append(Device(gpu, codes[usable[0]], library.package))
    return {machine.name: machine for machine in machines}

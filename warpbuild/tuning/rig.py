"""Runs trials in a process of their own, since a faulty candidate spoils its process's GPU."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from ..authoring.shapes import with_shapes
from ..base.errors import BuildError, Problem, fail
from ..model.expr import Value
from ..model.spec import Overrides, load_project
from ..testing import gpu
from ..testing.calls import Call
from ..testing.library import load_library
from ..testing.pool import follow_parent
from .trial import Trial

__all__ = ["Rig", "Unfit"]

_PATIENCE_SECONDS = 60  # for one candidate to run a few times
_SCREENING_RUNS = 3


@dataclass(frozen=True)
class _Stage:
    """A call, in a form that is quick to send."""

    kernel: str
    values: Mapping[str, Value]
    absent: tuple[str, ...]


@dataclass(frozen=True)
class _Attempt:
    label: str
    words: str  # it fits only if it is the first variant with these that does


class Unfit(BuildError):
    """The call cannot be tried: the untuned kernel refuses it, or the GPU has no room for it."""


class _Lost(Exception):
    """The process has no working GPU any more."""


class Rig:
    def __init__(self, project_file: Path, built: Path) -> None:
        self._arguments = project_file, built, gpu.find_gpu
        self._worker: tuple[BaseProcess, Connection] | None = None
        self._staged: Call | None = None
        self._untuned = ""

    def untuned(self, call: Call) -> str:
        """The label of the variant that the header gives this call. Raises if that cannot run."""
        if self._staged is not call:
            self._staged = None
            stage = _Stage(str(call.kernel.name), call.values, call.absent)
            try:
                self._untuned = self._ask(stage, 10 * _PATIENCE_SECONDS)
            except _Lost as lost:
                remedy = "`warpbuild test` may find the cause."
                raise fail(f"{call} fails when untuned: {lost}", call.kernel.name, remedy) from None
            self._staged = call
        return self._untuned

    def attempt(self, call: Call, label: str, words: str) -> float | str | None:
        """Its rough time if it is right, what is wrong with it, or None if it does not fit."""
        self.untuned(call)
        try:
            outcome: float | str | None = self._ask(_Attempt(label, words), _PATIENCE_SECONDS)
        except _Lost as lost:
            outcome = str(lost)
        if isinstance(outcome, str):
            self._staged = None
        return outcome

    def seconds(self, call: Call, labels: Sequence[str], runs: int) -> list[float]:
        self.untuned(call)
        try:
            return list(self._ask((labels, runs), None))
        except _Lost as lost:
            cause = f"{call} failed while candidates that had been right were timed: {lost}"
            raise fail(cause, call.kernel.name, "`warpbuild test` may find a race.") from None

    def close(self) -> None:
        if self._worker:
            process, pipe = self._worker
            process.kill()
            process.join()
            pipe.close()
        self._worker = self._staged = None

    def _ask(self, request: object, patience: float | None) -> Any:
        if not self._worker:
            context = multiprocessing.get_context("spawn")  # no driver survives a fork
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, *self._arguments), daemon=True)
            process.start()
            theirs.close()
            self._worker = process, ours
        pipe = self._worker[1]
        try:
            pipe.send(request)
            answer = pipe.recv() if pipe.poll(patience) else _Lost(f"it ran for over {patience} s")
        except (EOFError, OSError):
            answer = _Lost("it ended the process")
        if isinstance(answer, _Lost):
            self.close()
            raise answer
        if isinstance(answer, _Refusal):
            raise Unfit(answer.problems)
        return answer


@dataclass(frozen=True)
class _Refusal:
    problems: list[Problem]


def _serve(pipe: Connection, file: Path, built: Path, find_gpu: Callable[[], gpu.Gpu]) -> None:
    follow_parent()
    server = None
    while True:
        request = pipe.recv()
        try:
            server = server or _Server(file, built, find_gpu())
            pipe.send(server.answer(request))
        except BuildError as error:
            pipe.send(_Refusal(error.problems))
        except RuntimeError as error:  # as both torch and a built package report the GPU's faults
            cause = str(error).partition("\n")[0]
            if type(error).__name__ == "OutOfMemoryError":  # which is not the candidate's doing
                pipe.send(
                    _Refusal([Problem(cause, remedy="Free the GPU, or list smaller shapes.")])
                )
            else:
                pipe.send(_Lost(cause))


class _Server:
    def __init__(self, file: Path, built: Path, device: gpu.Gpu) -> None:
        self._library, self._device = load_library(built), device
        project = load_project(file, Overrides(kernels=self._library.manifest.kernels))
        self._listed = {
            calls[0].kernel.name: (calls[0], hints) for hints, calls in with_shapes(project.kernels)
        }
        self._trial: Trial | None = None

    def answer(self, request: _Stage | _Attempt | tuple[Sequence[str], int]) -> object:
        if isinstance(request, _Stage):
            sample, hints = self._listed[request.kernel]
            call = replace(sample, values=request.values, absent=request.absent)
            self._trial = None  # so that the GPU need not hold both
            self._trial = Trial(call, hints, self._library, self._device)
            return self._trial.untuned
        assert self._trial
        if not isinstance(request, _Attempt):
            return self._trial.seconds(*request)
        if self._trial.first_with(request.words) != (label := request.label):
            return None
        return self._trial.fault(label) or self._trial.seconds([label], _SCREENING_RUNS)[0]

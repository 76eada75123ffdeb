"""Tests one kernel: makes every call on every target, and shrinks the first that fails."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..base.errors import BuildError, Location, fail
from ..model.spec import Kernel
from ..model.targets import parse_target
from .arrays import Data, generate
from .calls import ALIGNED, Call, Purpose
from .compare import Comparison, Result
from .gpu import Gpu
from .hints import Hints
from .library import Library
from .search import Route, Search
from .space import Space
from .trials import Fault, Trials, collect, environment

__all__ = ["Failure", "KernelCheck", "Outcome"]

_MOST_LINEAR_STEPS = 4
_BLOCK_REFUSAL = re.compile(r"\bblock\.[xyz] is -?\d|\(see max_threads\)")
_TIME_LIMIT_VARIABLE, _SHORT_TIME_LIMIT = "WARPBUILD_SIM_TIMEOUT", "2"


@dataclass(frozen=True)
class Failure:
    call: Call
    fault: Fault
    variant: str


@dataclass
class Outcome:
    built: dict[str, list[str]]  # by target, the labels of its variants
    calls: int = 0
    ran: dict[str, set[str]] = field(default_factory=dict)  # by target, the variants launched
    failure: Failure | None = None
    notes: dict[str, str] = field(default_factory=dict)  # what went unchecked, one of each kind


class KernelCheck:
    def __init__(
        self, library: Library, kernel: Kernel, hints: Hints, seed: int, gpu: Gpu | None
    ) -> None:
        self.library = library
        self.kernel = kernel
        self.hints = hints
        self.seed = seed
        self._space = Space(kernel, hints)
        self._search = Search(library, self._space, seed)
        self._outcome = Outcome(library.variants(kernel.name))
        self._referenced: set[str] = set()  # the outputs that a reference has given
        self._gpu = None
        if gpu:
            self._outcome.built[gpu.label] = library.variants_on(gpu, kernel.name)
            self._gpu = gpu if self._outcome.built[gpu.label] else None
        self.broke_gpu = False  # after an error, a GPU's context fails every later call

    def run(self) -> Outcome:
        outcome, kernel = self._outcome, self._space.kernel
        for call in self._search.calls():
            if failure := self._try(call):
                outcome.failure = self._shrink(failure)
                return outcome
        for target, labels in outcome.built.items():
            if labels and not outcome.ran.get(target):
                raise fail(
                    f"no call of {kernel.name} was found that launches anything on {target}",
                    Location(kernel.path),
                    f"{self._search.refusals.get(target, '')}If there are such calls, give their "
                    f"sizes under `values` in {self.hints.path.name}.",
                )
        if names := [name for name in self.hints.depends_on_order if name not in self._referenced]:
            outcome.notes["uncompared"] = (
                f"nothing checks the values of {', '.join(names)}: `depends_on_order` leaves "
                "that to a `reference`"
            )
        return outcome

    def _try(self, call: Call) -> Failure | None:
        routes = self._search.routes(call)
        if not routes or not (data := self._data_for(call)):
            return None
        variants = {target: route.variant for target, route in routes.items()}
        try:
            self._check_refusals(call, routes)
            if not (results := self._results(data, routes)):
                return None
            self._outcome.calls += 1
            self._compare(data, routes, results)
            if self._gpu and call.purpose is not Purpose.GUESS:
                self._compare_with_gpu(self._gpu, data, routes, results, variants)
        except Fault as fault:
            return Failure(call, fault, variants.get(fault.target, ""))
        return None

    def _data_for(self, call: Call) -> Data | None:
        try:
            return generate(call, self.hints, self.seed)
        except BuildError:
            if call.purpose is Purpose.GUESS:
                return None
            raise

    def _check_refusals(self, call: Call, routes: Mapping[str, Route]) -> None:
        """For a call that the targets in `routes` accept."""
        widths, accepting = {route.warp_size for route in routes.values()}, next(iter(routes))
        for target, reason in self._search.refusals_of(call).items():
            if _BLOCK_REFUSAL.search(reason) and parse_target(target).warp_size not in widths:
                raise Fault(
                    "the block's size is legal at only one warp size",
                    f"{reason}\n{accepting} accepts the call.",
                    "Bound the block in threads, not warps, or rule the call out with `require`.",
                    target,
                )
            summary = reason.partition("\n")[0].rstrip(":")
            note = f"{target} refuses calls that {accepting} accepts, such as {call}: {summary}"
            self._outcome.notes.setdefault(f"refused on {target}", note)

    def _results(self, data: Data, routes: Mapping[str, Route]) -> dict[str, Result]:
        """By target. Empty if the call turns out to ask too much of the kernel."""
        call, results = data.call, {}
        try:
            with environment(_TIME_LIMIT_VARIABLE, _time_limit(call)):
                for target, route in routes.items():
                    trials = Trials(self.library, self.hints, data, target, self.seed)
                    results[target] = trials.settled_result()
                    self._record(target, route.variant, bool(route.steps))
        except Fault as fault:
            if call.purpose is Purpose.LARGE and fault.timed_out:
                self._outcome.notes.setdefault("slow", f"{call} is too slow to simulate")
            elif call.purpose is not Purpose.GUESS:
                raise
            return {}
        return results

    def _record(self, target: str, variant: str, launched: bool) -> None:
        self._outcome.ran.setdefault(target, set()).update([variant] if launched else [])

    def _compare(
        self, data: Data, routes: Mapping[str, Route], results: Mapping[str, Result]
    ) -> None:
        hints, comparison = self.hints, Comparison(data, self.hints)
        leaders: dict[int, str] = {}  # the first target of each width
        for target, result in results.items():
            width = routes[target].warp_size
            if leaders.setdefault(width, target) == target:
                if data.call.purpose is Purpose.GUESS:
                    continue
                expected = comparison.reference(result, width)
                self._referenced.update(expected.outputs if expected else ())
                if expected and (difference := comparison.difference(result, expected)):
                    raise Fault("the result differs from the reference", difference, target=target)
            elif difference := comparison.difference(
                results[leaders[width]], result, hints.depends_on_order
            ):
                raise Fault("the result depends on the target", difference, target=target)
        if len(leaders) > 1:
            narrow, wide = (leaders[width] for width in sorted(leaders))
            marked = (*hints.depends_on_order, *hints.depends_on_width)
            if difference := comparison.difference(results[narrow], results[wide], marked):
                remedy = (
                    "Look for a literal 16, 31 or 32. If the width may show, list the output under "
                    f"`depends_on_width` in {hints.path.name}."
                )
                raise Fault("the result depends on the warp size", difference, remedy, wide)

    def _compare_with_gpu(
        self,
        gpu: Gpu,
        data: Data,
        routes: Mapping[str, Route],
        results: Mapping[str, Result],
        variants: dict[str, str],
    ) -> None:
        package, call, buffers = self.library.package, data.call, data.buffers(0xFF)
        copies = {name: gpu.tensor(buffer.array, buffer.memory) for name, buffer in buffers.items()}
        arguments = call.arguments({name: tensor for name, (tensor, _) in copies.items()})
        target = gpu.label
        try:
            with package.use(gpu.target):
                try:
                    plan = package.plan(call.kernel.name, **arguments)
                except ValueError as refusal:  # as a simulator may, for its own width and limits
                    self._search.note_refusal(target, call, refusal)
                    return
                variants[target] = plan.variant
                getattr(package, call.kernel.name)(**arguments)
            for name, (_, stored) in copies.items():
                buffers[name].memory[:] = gpu.array(stored)
        except RuntimeError as error:
            self.broke_gpu = True
            cause, _, details = str(error).partition("\n")
            raise Fault(f"the GPU failed: {cause}", details, target=target) from None
        self._record(target, plan.variant, bool(plan.launches))
        result = collect(buffers, "on the GPU", 0xFF, target)
        # The simulator that is most like it: its own stand-in, else one of its width.
        twin = max(
            routes, key=lambda t: (t == f"sim:{plan.target}", routes[t].warp_size == plan.warp_size)
        )
        marked = [*self.hints.depends_on_order]
        marked += self.hints.depends_on_width if routes[twin].warp_size != plan.warp_size else []
        if difference := Comparison(data, self.hints).difference(result, results[twin], marked):
            raise Fault("the GPU and the simulator disagree", difference, target=target)

    def _shrink(self, failure: Failure) -> Failure:
        """Calls ran from the smallest up, so this only closes the gaps between them."""
        if self.broke_gpu or failure.fault.timed_out:
            return failure
        failure = self._try(replace(failure.call, layout=ALIGNED)) or failure
        for name in self._space.sizes:
            failure = self._shrink_size(failure, name)
        return failure

    def _shrink_size(self, failure: Failure, name: str) -> Failure:
        high = failure.call.values[name]
        assert isinstance(high, int)
        low = -1
        while high - low > 1 and not self.broke_gpu:
            # A small size is likelier to fail than the middle one, and the cheapest to try.
            size = low + 1 if low < _MOST_LINEAR_STEPS else (low + high) // 2
            if smaller := self._try(failure.call.with_values({name: size})):
                failure, high = smaller, size
            else:
                low = size
        return failure


def _time_limit(call: Call) -> str:
    """A call that may be dropped for its time is not waited for long."""
    is_usual = call.purpose is Purpose.USUAL
    return os.environ.get(_TIME_LIMIT_VARIABLE, "") if is_usual else _SHORT_TIME_LIMIT

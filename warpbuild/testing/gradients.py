"""Chooses the calls at which a kernel's `backward` is checked, and makes them."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..model.spec import Backward
from .arrays import Data
from .budget import CHEAP
from .call_check import CallCheck
from .calls import Call, default_values
from .gaps import Gap
from .hints import Hints
from .layouts import PLAIN, Layout
from .machines import Fault, Machine, Refusal
from .planner import Planner
from .slopes import Slopes, WeightedSum

__all__ = ["GradientCheck"]

_SIZES = [2**power + odd for power in range(18) for odd in (0, 1)]
_MOST_COST = 20 * CHEAP


class GradientCheck:
    def __init__(
        self,
        match: Backward,
        backward: Mapping[str, Machine],
        calls: CallCheck,
        planner: Planner,
        hints: Hints,
        seed: int,
        has_reference: bool,
    ) -> None:
        """`has_reference` is of the backward, whose variants are then all held to one formula."""
        self._match, self._calls, self._planner, self._seed = match, calls, planner, seed
        self._hints = hints
        # Each kernel is compared across machines by its own test, so one of each width will do.
        shared = (name for name in planner.machines if name in backward)
        by_width = {backward[name].code.warp_size: name for name in reversed(list(shared))}
        self._machines = {name: backward[name] for name in by_width.values()}
        accepted = [name.split()[1] for name in hints.accepted_gaps if name.startswith("gradient ")]
        self._inputs = [name for name in match.gradients.values() if name not in accepted]
        self._checked: set[str] = set()
        self._count = 0
        self._refusal = ""
        # The backward's variants, by machine. Its own test compares a tuned one with the others.
        self._unseen = {
            (name, function.variant)
            for name, machine in self._machines.items()
            for function in machine.code.functions
            if function.can_run and not (function.is_tuned or has_reference)
        }

    def calls(self, candidates: Iterable[Call]) -> list[Call]:
        """Of each kind: the smallest with several elements along each axis, and a large one."""
        cost = self._planner.cost
        kinds: dict[object, list[Call]] = {}
        usual = (call for call in candidates if not call.flavour.name)
        plain = (replace(call, layout=PLAIN, in_place=None) for call in usual if not call.is_empty)
        for call in sorted(plain, key=lambda call: (_is_thin(call), cost(call))):
            if route := self._route(call):
                kinds.setdefault((route, call.absent, repr(call.scalars)), []).append(call)
        chosen = [calls[0] for calls in kinds.values()]
        for first, *others in kinds.values():
            larger = [call for call in others if cost(first) < cost(call) <= CHEAP]
            chosen += sorted(larger, key=lambda call: call.size)[-1:]
        chosen += self._toward_unseen(chosen)
        return sorted(chosen, key=lambda call: (-_least_size(call), cost(call)))

    def _toward_unseen(self, chosen: list[Call]) -> list[Call]:
        """The backward may change its algorithm at sizes where the forward does not."""
        wanted = {variant for _, variant in self._unseen}
        wanted -= {variant for call in chosen for _, variant, _ in self._route(call)}
        found = []
        for size, call in itertools.product(_SIZES, chosen):
            for name in call.kernel.dimensions if wanted else ():
                other = call.with_values({name: size})
                if name in self._hints.values or self._planner.cost(other) > _MOST_COST:
                    continue
                if reached := wanted & {variant for _, variant, _ in self._route(other)}:
                    found.append(other)
                    wanted -= reached
        return found

    def report(self) -> Iterator[str]:
        if checked := [name for name in self._inputs if name in self._checked]:
            yield f"  gradient of {', '.join(checked)}: checked numerically in {self._count} calls"

    def gaps(self) -> Iterator[Gap]:
        backward, test_file = self._match.kernel.name, self._hints.path.name
        for name in self._match.gradients.values():
            if name not in self._checked:
                remedy = f"Supply inputs at which the kernel is finite and smooth, in {test_file}."
                yield Gap("gradient", name, f"the gradient of '{name}' was never compared", remedy)
        if self._refusal:
            cause = f"{backward} refuses a call that its forward takes"
            remedy = "Let it take the call, or rule that out with `require` in the forward."
            yield Gap("backward", "refuses", cause, remedy, details=self._refusal)
        if self._unseen and self._checked and (unseen := sorted({v for _, v in self._unseen})):
            cause = f"some variants of {backward} were never compared with differences"
            remedy = f"Give `values` in {test_file}, or a `reference` in {backward}.test.py."
            yield Gap("backward", "variants", cause, remedy, details="\n".join(unseen))

    def test(self, call: Call) -> None:
        routes = self._planner.routes(call)
        if call.is_empty or not self._route(call) or not (data := self._calls.data_for(call)):
            return
        # A stream of its own: weights that repeat the input would cancel a norm's gradient.
        rng = np.random.default_rng([self._seed, zlib.crc32(call.data_key.encode()), 1])
        for name, backward in self._machines.items():
            if name in routes:
                function = WeightedSum(self._planner.machines[name], routes[name].variant, data)
                for own in self._backward_calls(call, backward):
                    self._compare(function, backward, own, rng)
        self._count += 1

    def _backward_calls(self, call: Call, backward: Machine) -> Iterator[Call]:
        """Also as a framework makes it for an unused output, and for a transposed gradient."""
        yield (usual := _backward_call(self._match, call))
        incoming = [t for t in usual.kernel.tensors if t.name in self._match.incoming]
        forms = [
            replace(usual, absent=(*usual.absent, tensor.name))
            for tensor in incoming
            if tensor.optional and len(incoming) > 1
        ]
        for tensor in (tensor for tensor in incoming if tensor.takes_any_strides):
            order = tuple(reversed(range(len(tensor.shape))))
            forms.append(
                replace(usual, layout=Layout(order=order, gaps="elements", only=tensor.name))
            )
        yield from (form for form in forms if self._plan(form, backward, call))

    def _plan(self, own: Call, backward: Machine, call: Call) -> Any:
        try:
            return backward.plan(own, backward.blank_arguments(own))
        except Refusal as refusal:
            self._refusal = self._refusal or f"For {call}:\n{refusal}"
            return None

    def _route(self, call: Call) -> tuple[tuple[object, str, object], ...]:
        """On each machine, the forward's route and the backward's variant and steps."""
        routes, found = self._planner.routes(call), []
        for name, machine in self._machines.items():
            if name in routes:
                if not (plan := self._plan(_backward_call(self._match, call), machine, call)):
                    return ()
                steps = tuple(dict.fromkeys(launch.step for launch in plan.launches))
                found.append((routes[name], plan.variant, steps))
        return tuple(found)

    def _compare(
        self, function: WeightedSum, backward: Machine, own: Call, rng: np.random.Generator
    ) -> None:
        match, data = self._match, function.data
        function.draw_weights(
            (of for name, of in match.incoming.items() if name not in own.absent), rng
        )
        known = {**data.inputs, **function.outputs}
        inputs = {
            name: (function.weights if origin.kind == "gradient" else known)[origin.name]
            for name, origin in match.origins.items()
            if origin.name in known and name not in (*match.gradients, *own.absent)
        }
        results = backward.run([Data(own, inputs)], "")[0].outputs
        self._unseen.discard((backward.name, self._plan(own, backward, data.call).variant))
        for output, name in match.gradients.items():
            if name not in self._inputs or name not in data.inputs:
                continue
            if data.inputs[name].dtype.kind not in "iub":
                slopes = Slopes(function, name, results[output])
                if disagreement := slopes.disagreement(rng):
                    remedy = (
                        f"Correct {match.kernel.name}. If it differs on purpose, add "
                        f'"gradient {name}" to `accepted_gaps` in {self._hints.path.name}.'
                    )
                    cause = f"{match.kernel.name} gives a wrong '{output}'"
                    raise Fault(cause, disagreement, remedy, backward.name)
                self._checked.update([name] * slopes.has_told)


def _is_thin(call: Call) -> bool:
    return any(size < 3 for slot in call.slots or () for size in slot.shape)


def _least_size(call: Call) -> int:
    """Of its floats. The widest give the sharpest differences, so they go first."""
    return min((slot.dtype.size for slot in call.slots or () if slot.dtype.is_float), default=0)


def _backward_call(match: Backward, call: Call) -> Call:
    kernel = match.kernel
    slots = {slot.tensor.name: slot for slot in call.slots or ()}
    values = default_values(kernel) | dict.fromkeys(kernel.dimensions, 0)
    values |= {n: call.values[o.name] for n, o in match.origins.items() if o.name in call.values}
    absent = []
    for tensor in kernel.tensors:
        origin = match.origins.get(tensor.name)
        if not origin or not (slot := slots.get(origin.name)):
            absent += [tensor.name] * tensor.optional
        else:
            values |= {tensor.dtype.text: slot.dtype} if tensor.dtype.text in values else {}
            for index, extent in enumerate(tensor.shape):
                if extent.text in kernel.dimensions:
                    values[extent.text] = int(np.prod(slot.shape[slice(*tensor.span(index))]))
    return Call(kernel, values, absent=tuple(absent), multiprocessors=call.multiprocessors)

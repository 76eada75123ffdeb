"""Holds the evidence of a test against all that a pass stands for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..base.errors import Location
from ..model.manifest import Likeness
from ..model.targets import Target, parse_target
from .evidence import Evidence
from .gaps import Gap
from .hints import Hints
from .planner import Planner, case_of
from .space import Space

__all__ = ["gaps_in", "unsimulated_targets"]


def unsimulated_targets(
    likenesses: Sequence[Likeness], planner: Planner, root: Path
) -> Iterator[Gap]:
    """A GPU that is present stands for every target with the same code."""
    gpus = [_as_compiled(m.code.target) for m in planner.machines.values() if not m.is_simulator]
    for likeness in likenesses:
        if likeness.simulator or any(_as_compiled(name) in gpus for name in likeness.targets):
            continue
        at = Location(root / likeness.file, likeness.line) if likeness.file else None
        remedy = likeness.remedy or "Run `warpbuild test --device` on such a GPU."
        cause = f"no simulator ran the code for {', '.join(likeness.targets)}"
        for name in likeness.targets:
            yield Gap("target", name, cause, remedy, at, likeness.obstacle)


def _as_compiled(name: str) -> Target:
    return replace(parse_target(name), is_ptx=False)


def gaps_in(evidence: Evidence, planner: Planner, space: Space, hints: Hints) -> Iterator[Gap]:
    file = hints.path.name
    yield from _variants(evidence, planner, file)
    if not evidence.calls:
        causes = dict.fromkeys(evidence.uncompared_outputs(), "no call ran")
    else:
        causes = {name: _why_uncompared(name, hints) for name in evidence.uncompared_outputs()}
    for output, cause in causes.items():
        remedy = f"Return it from a `reference` in {file}." if evidence.calls else ""
        yield Gap("output", output, f"'{output}' was never compared: {cause}", remedy)
    for output, kind, values in evidence.unmoved_outputs():
        what = f"{min(values):g}" if values else "NaN, infinite or unchanged"
        cause = f"'{output}' was {what} in every call{kind}, so comparing it shows nothing"
        yield Gap("output", output, cause, f"Give data that changes it, from `inputs` in {file}.")
    if not evidence.calls:
        return
    for scalar in space.kernel.scalars:
        if scalar.name in evidence.unguessed:
            cause = (
                f"'{scalar.name}' was not varied, since only a checked simulator can do so safely"
            )
            remedy = f"List the values that it may have under `values` in {file}."
            yield Gap("scalar", scalar.name, cause, remedy)


def _why_uncompared(output: str, hints: Hints) -> str:
    for mark in ("depends_on_order", "depends_on_width"):
        if output in getattr(hints, mark):
            return f"it is listed under `{mark}`"
    return "no call with any elements of it ran at both widths"


def _variants(evidence: Evidence, planner: Planner, file: str) -> Iterator[Gap]:
    sizes = f"Give sizes and scalars that reach it under `values` in {file}."
    unlaunched: dict[str, list[str]] = {}  # by label, the machines
    uncompared: dict[str, list[str]] = {}
    steps: dict[str, int] = {}  # each with a width
    compares = any(evidence.compared.values())  # otherwise the outputs are the gap
    for name, machine in planner.machines.items():
        launched, compared = evidence.launched[name], evidence.compared[name]
        if machine.variants and not launched:
            cause = f"no call was found that launches anything on {name}"
            details = planner.first_refusals.get(name, "")
            yield Gap("target", machine.code.target, cause, sizes, details=details)
        elif compares and launched and not compared:
            cause = f"no other machine took the calls that ran on {name}"
            yield Gap("target", machine.code.target, cause, f"Write a `reference` in {file}.")
        else:
            for label, own_steps in machine.variants.items():
                if label not in launched:
                    unlaunched.setdefault(label, []).append(name)
                    continue
                if compares and label not in compared:
                    uncompared.setdefault(label, []).append(name)
                own = ((machine.code.warp_size, case_of(label), step) for step in own_steps)
                steps |= {one[2]: one[0] for one in own if one not in evidence.steps}
    for label, names in unlaunched.items():
        yield Gap("variant", label, f"no call reached {label} on {', '.join(names)}", sizes)
    for label, names in uncompared.items():
        cause = f"{label} ran on {', '.join(names)}, but no finite result of it was compared"
        yield Gap("variant", label, cause, f"Give it `inputs`, or a `reference`, in {file}.")
    for step, width in steps.items():
        yield Gap("step", step, f"no call launched the step '{step}' with {width} lanes", sizes)

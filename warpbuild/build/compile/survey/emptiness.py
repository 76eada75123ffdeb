"""Finds kernels that a branch on the target leaves with nothing to do."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ....base.errors import Location, Problem
from ....model.unit import Variant
from ..job import Job
from .findings import Findings
from .target_words import names_a_processor, names_a_target

__all__ = ["emptied_kernels"]

_CONDITION = re.compile(rb"^[ \t]*#[ \t]*(?:el)?if(?:.*\\\r?\n)*.*", re.MULTILINE)
_REMEDY = (
    "Give the branch an `else` that does the work on this target, "
    "or leave the target out with `build_if`."
)
_MOST_GUARDS_SHOWN = 5


@dataclass(frozen=True)
class _Gap:
    what: str
    is_never_meant: bool  # otherwise it is a fault only where another target lacks it


def emptied_kernels(surveyed: Sequence[tuple[Job, Mapping[str, Findings]]]) -> Iterator[Problem]:
    # `warpbuild test` adds simulators that the project did not ask for, and judges them by running.
    found = [
        (job, variant, list(_gaps(variant, findings)))
        for job, findings in surveyed
        for variant in job.source.unit.variants
        if variant.can_run and _is_known(variant, findings) and not job.source.unit.target.checked
    ]
    everywhere: dict[str, set[_Gap]] = {}
    for _, variant, gaps in found:
        everywhere.setdefault(variant.symbol, set(gaps)).intersection_update(gaps)
    for job, variant, gaps in found:
        guards, unit = _guards(job) if gaps else [], job.source.unit
        for gap in gaps:
            if gap not in everywhere[variant.symbol] or (guards and gap.is_never_meant):
                at, *others = guards or [Location(unit.kernel.path)]
                cause = f"a branch on the target leaves {unit.kernel.name} empty: {gap.what}"
                also = ", ".join(map(str, others[:_MOST_GUARDS_SHOWN]))
                details = f"It may be the branch at {also} instead." if others else ""
                yield Problem(cause, at, _REMEDY, (unit.target.name,), variant.label, details)
                break


def _is_known(variant: Variant, findings: Mapping[str, Findings]) -> bool:
    return bool(findings) and findings[variant.entries[0].symbol].used_tensors is not None


def _gaps(variant: Variant, findings: Mapping[str, Findings]) -> Iterator[_Gap]:
    tensors = variant.case.tensors
    written = {tensor.name for tensor in tensors if tensor.role != "in"}
    used: set[str] = set()
    for entry in variant.entries:
        step, own = entry.step, findings[entry.symbol].used_tensors or ()
        used.update(own)
        if written and written.isdisjoint(own) and entry.can_run:
            subject = f"its step '{step.name}'" if step.name else "it"
            yield _Gap(f"{subject} writes no tensor", is_never_meant=True)
    for tensor in tensors:
        if tensor.role in ("out", "inout") and tensor.name not in used:
            is_unset = tensor.role == "out" and not (tensor.optional or tensor.zeroed)
            yield _Gap(f"it never writes '{tensor.name}'", is_never_meant=is_unset)
    if used <= written:
        yield _Gap("it reads none of its inputs", is_never_meant=False)


def _guards(job: Job) -> list[Location]:
    """Those that ask for a processor come first, since they are the usual cause."""
    files = {path: path.read_bytes() for path in (*job.source.templates, *job.source.originals)}
    files |= zip(job.paths, job.headers.values(), strict=True)
    guards = [
        (not names_a_processor(match[0]), Location(path, text.count(b"\n", 0, match.start()) + 1))
        for path, text in files.items()
        for match in _CONDITION.finditer(text)
        if names_a_target(match[0])
    ]
    return [at for _, at in sorted(guards, key=lambda guard: guard[0])]

"""Words a failure, at the line that it points to."""

from __future__ import annotations

import re
from pathlib import Path

from ..base.errors import Location, Problem
from .hints import Hints
from .kernel_check import Failure

__all__ = ["problem_of"]

_PLACE = re.compile(r"([^\s:(),]+):(\d+)\b")
_CAUSE_WITH_PLACE = re.compile(r"\S+:\d+(?: \(from (?P<callers>.*?)\))?: (?P<cause>.*)")
_STRAY_ACCESS = re.compile("past the end|before the start|far outside|outside its array")


def problem_of(failure: Failure, hints: Hints, root: Path, seed: int) -> Problem:
    fault, call = failure.fault, failure.call
    cause, at = fault.cause, Location(call.kernel.path)
    details = [fault.details] if fault.details else []
    for match in _PLACE.finditer(f"{cause}\n{fault.details}"):
        if (root / match[1]).is_file():
            at = Location(root / match[1], int(match[2]))
            break
    # The place goes before the cause, and the calls that led there below it.
    if placed := _CAUSE_WITH_PLACE.fullmatch(cause):
        cause = placed["cause"]
        details += [f"Called from {placed['callers']}."] if placed["callers"] else []
    remedy = fault.remedy
    if fault.timed_out:
        remedy = (
            "If the kernel is only slow, raise the limit, or give smaller sizes under `values` in "
            f"{hints.path.name}."
        )
    inputs = [slot for slot in call.slots or () if slot.tensor.role != "out"]
    if _STRAY_ACCESS.search(cause) and not hints.inputs:
        integers = [slot.tensor.name for slot in inputs if slot.dtype.python_type == "int"]
        if integers:
            remedy = (
                f"If '{integers[0]}' holds indices or lengths, supply valid ones from `inputs` in "
                f"{hints.path.name}."
            )
    if call.guessed:
        remedy += (
            f"\nIf '{call.guessed}' cannot have this value, say so with `require`, or under "
            f"`values` in {hints.path.name}."
        )
    if call.variant:
        remedy += "\nIf the variant is not meant for such a call, say so with its `run_if`."
    details.append(f"The smallest failing call, with --seed {seed}: {call}")
    return Problem(cause, at, remedy.lstrip(), (fault.target,), failure.variant, "\n".join(details))

"""What a test could not show, and the names by which a test file accepts that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..base.errors import BuildError, Location, fail, unknown
from ..model.expr import spell
from ..model.spec import Kernel
from ..model.targets import VENDORS, parse_target

__all__ = ["Gap", "check_gap_name"]


@dataclass(frozen=True)
class Gap:
    kind: str
    subject: str
    cause: str
    remedy: str
    at: Location | None = None
    details: str = ""

    @property
    def name(self) -> str:
        return f"{self.kind} {self.subject}"

    def is_accepted_by(self, name: str) -> bool:
        """A vendor stands for its targets, and some words of a label for each label with those."""
        kind, *words = name.split()
        if kind != self.kind:
            return False
        if kind == "target":
            target = parse_target(self.subject)
            return words == [target.vendor] or (
                words[0] not in VENDORS and _name_of(words[0]) == target.name
            )
        return set(words) <= set(self.subject.split())


def _name_of(target: str) -> str:
    return parse_target(target).name


def check_gap_name(name: str, kernel: Kernel, at: Location) -> None:
    axes = [axis for case in kernel.cases for axis in (*case.axes, *case.tunables)]
    known: dict[str, Sequence[str]] = {
        "target": VENDORS,
        "variant": [
            *(f"case={case.name}" for case in kernel.cases if case.name),
            *dict.fromkeys(f"{axis.name}={spell(v)}" for axis in axes for v in axis.values),
        ],
        "step": [step.name for case in kernel.cases for step in case.steps if step.name],
        "output": [tensor.name for tensor in kernel.tensors if tensor.role in ("out", "inout")],
        "gradient": [tensor.name for tensor in kernel.tensors if tensor.role == "in"],
        "backward": ["refuses", "variants"],
        "data": ["faults"],
        "scalar": [scalar.name for scalar in kernel.scalars],
    }
    kind, *words = name.split() or [""]
    if kind not in known:
        raise unknown("kind of gap", kind, list(known), at)
    if not words or (len(words) > 1 and kind != "variant"):
        remedy = 'Give each gap a kind and one name, as in ["target sm_90", "output y"].'
        raise fail(f"'{name}' names no single gap", at, remedy)
    for word in (word for word in words if word not in known[kind]):
        if kind != "target":
            raise unknown(kind, word, known[kind] or ["(it has none)"], at)
        try:
            parse_target(word)
        except BuildError as error:
            raise fail(error.problems[0].cause, at, error.problems[0].remedy) from None

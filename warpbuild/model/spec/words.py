"""The values that a name can have, if they are text."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from ...base.errors import BuildError, fail, suggest
from ..targets import TARGET_NAMES, VENDORS, parse_target

__all__ = ["Words"]


@dataclass(frozen=True)
class Words:
    """All that a name can stand for, on any target and in any variant."""

    name: str
    values: frozenset[str]
    is_own: bool = False  # listed by this template: a shared file may also name another's words

    def never(self, text: str, at: str | None = None) -> BuildError:
        remedy = suggest(text, self.values) or f"It is one of: {', '.join(sorted(self.values))}."
        if self.values == TARGET_NAMES:
            remedy = _target_remedy(text)
        if self.values == {""}:
            remedy = "This kernel has no `cases`."
        return fail(f"{self.name} is never '{text}'", at, remedy)


def _target_remedy(text: str) -> str:
    if text in VENDORS:
        return "That is a vendor: compare target.vendor with it."
    with suppress(BuildError):
        return f"Templates see this target as '{parse_target(text).real.outputs[0].name}'."
    return f"{suggest(text, TARGET_NAMES)} `warpbuild targets --all` lists the targets.".lstrip()

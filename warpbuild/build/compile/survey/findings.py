"""What the survey finds in one step of one variant."""

from __future__ import annotations

from dataclasses import dataclass

__all__ = ["Findings", "SizeLimit"]


@dataclass(frozen=True)
class SizeLimit:
    """A value that the code keeps in fewer than 64 bits. Texts are as terms.py writes them."""

    value: str
    bits: int
    is_signed: bool
    # Otherwise it is the most that some thread may compute. That may be an overestimate, so it
    # counts only in a call whose tensors or grid are large.
    is_exact: bool
    conditions: tuple[str, ...]  # comparisons that all hold when that code runs
    place: str  # empty if the code could not be read


@dataclass(frozen=True)
class Findings:
    limits: tuple[SizeLimit, ...] = ()
    used_tensors: tuple[str, ...] | None = None  # nothing if that is not known

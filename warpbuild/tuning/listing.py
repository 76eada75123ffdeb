"""candidates.json, which tells the machine with the GPU what a build for tuning holds."""

from __future__ import annotations

from pathlib import Path

import msgspec

from ..base.errors import Location, fail

__all__ = ["FILE_NAME", "Candidate", "Candidates", "read_listing"]

FILE_NAME = "candidates.json"


class Candidate(msgspec.Struct, frozen=True):
    rank: int  # of its variant, in the order in which those are tried
    words: str  # which allow all the variants of its case that have its setting
    fingerprint: str


class Candidates(msgspec.Struct, frozen=True):
    """Of one kernel. Each is by the variant's label."""

    untuned_ranks: dict[str, int]
    built: dict[str, Candidate]
    left_out: dict[str, str]  # why it was not built


def read_listing(folder: Path) -> dict[str, Candidates]:
    """By kernel."""
    try:
        return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=dict[str, Candidates])
    except (OSError, msgspec.MsgspecError) as error:
        remedy = "Name a folder that `warpbuild tune --build-for` has written."
        raise fail(f"this is no build for tuning: {error}", Location(folder), remedy) from None

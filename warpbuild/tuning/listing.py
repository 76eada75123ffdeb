"""candidates.json, which tells the machine with the GPU what a build for tuning holds."""

from __future__ import annotations

from pathlib import Path

import msgspec

from ..base.errors import Location, fail

__all__ = ["FILE_NAME", "Candidates", "read_listing"]

FILE_NAME = "candidates.json"


class Candidates(msgspec.Struct, frozen=True):
    """Of one kernel. Both are by the variant's label."""

    fingerprints: dict[str, str]
    left_out: dict[str, str]  # why it was not built


def read_listing(folder: Path) -> dict[str, Candidates]:
    """By kernel."""
    try:
        return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=dict[str, Candidates])
    except (OSError, msgspec.MsgspecError) as error:
        remedy = "Name a folder that `warpbuild tune --build-for` has written."
        raise fail(f"this is no build for tuning: {error}", Location(folder), remedy) from None

"""manifest.json: what a build holds. Keys may be added, so readers ignore unknown ones."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

import msgspec

from ..base.errors import Location, fail
from ..base.text import decode, encode

__all__ = [
    "CodeObjectRecord",
    "FunctionRecord",
    "Likeness",
    "Manifest",
    "least_drivers",
    "read_manifest",
    "source_digest",
]

FORMAT = 1


class FunctionRecord(msgspec.Struct, frozen=True):
    """None stands for what this kind of code object does not record."""

    symbol: str
    variant: str
    step: str
    max_threads: int
    registers: int | None
    shared_bytes: int | None
    spill_bytes: int | None
    can_run: bool = True  # false if its `run_if` or its step's `if` fails whatever the call
    is_tuned: bool = False  # it may then have the symbol of another variant


class CodeObjectRecord(msgspec.Struct, frozen=True):
    """Registers, shared memory and spills are the most of any function."""

    kernel: str
    target: str
    warp_size: int
    registers: int | None
    shared_bytes: int | None
    spill_bytes: int | None
    size: int
    packed_size: int | None
    sha256: str
    least_driver: str | None
    functions: list[FunctionRecord]


class Likeness(msgspec.Struct, frozen=True):
    """Targets on which a kernel has the same preprocessed code, rules and limits."""

    targets: list[str]
    simulator: str = ""  # the one that runs that code, if one can
    obstacle: str = ""  # otherwise the reason, with its place
    file: str = ""
    line: int = 0
    remedy: str = ""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int
    name: str
    version: str
    machine: str
    targets: list[str]
    kernels: list[str]
    code_objects: list[CodeObjectRecord]
    files: list[str]  # all that the build wrote, and so all that a later one may delete
    checked: bool = False  # whether its simulators check every access
    # By kernel: the SHA-256 of each file that it was made from, by its path from the project.
    sources: dict[str, dict[str, str]] = {}
    likenesses: dict[str, list[Likeness]] = {}  # by kernel, in a build with checked simulators

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n"


def source_digest(content: bytes) -> str:
    """Of the text, so that a checkout with other line endings is still the same source."""
    return hashlib.sha256(encode(decode(content))).hexdigest()


def least_drivers(manifest: Manifest) -> dict[str, str]:
    """By target, the newest that any kernel needs: kernels' PTX can differ in that."""

    def version(record: CodeObjectRecord) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", record.least_driver or "")]

    records = sorted(manifest.code_objects, key=version)
    return {record.target: record.least_driver or "" for record in records}


def read_manifest(folder: Path) -> Manifest:
    path = folder if folder.is_file() else folder / "manifest.json"
    try:
        document = msgspec.json.decode(path.read_bytes(), type=dict)
        if document.get("format_version", FORMAT) != FORMAT:
            cause = f"the manifest has format {document['format_version']}, and not {FORMAT}"
            raise fail(cause, Location(path), "Upgrade warpbuild.")
        return msgspec.convert(document, Manifest)
    except OSError as error:
        remedy = "Name a folder that `warpbuild build` has written."
        raise fail(f"cannot read the manifest: {error.strerror}", Location(path), remedy) from None
    except msgspec.MsgspecError as error:
        raise fail(f"the manifest is damaged: {error}", Location(path), "Build again.") from None

"""manifest.json: what a build holds. Keys may be added, so readers ignore unknown ones."""

from __future__ import annotations

import re
from pathlib import Path

import msgspec

from ..base.errors import Location, fail

__all__ = ["CodeObjectRecord", "FunctionRecord", "Manifest", "least_drivers", "read_manifest"]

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

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n"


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

"""The keys of targets.yaml and of a template's header, declared once.

The reader and the JSON schema both come from these types. Every scalar is read as text.
"""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct, field

__all__ = ["CaseKeys", "Flags", "HeaderKeys", "LaunchKeys", "ProjectKeys", "StepKeys", "as_list"]

Scalar = Annotated[str, Meta(extra_json_schema={"type": ["string", "number", "boolean"]})]
Scalars = Scalar | list[Scalar]
Flags = list[str] | dict[str, list[str]]


def as_list(value: str | list[str] | None) -> list[str]:
    return [] if value is None else [value] if isinstance(value, str) else value


class _Keys(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class ProjectKeys(_Keys, frozen=True, kw_only=True):
    """A warpbuild project: targets.yaml."""

    name: Annotated[str, Meta(description="Names the library, the Python package and the C API.")]
    version: Annotated[Scalar, Meta(description="The library's version.")] = "0.0.0"
    targets: Annotated[
        list[Scalar], Meta(description="What to build for; `warpbuild targets` lists them.")
    ]
    kernels: Annotated[
        list[str], Meta(description="Templates, as paths or globs from this folder.")
    ] = field(default_factory=lambda: ["templates/*.cu.j2"])
    python: Annotated[
        str | None, Meta(description="A folder of modules to copy into the Python package.")
    ] = None
    include_dirs: Annotated[list[str], Meta(description="Folders to search for headers.")] = []
    defines: Annotated[
        dict[str, Scalar], Meta(description="Macros for device code; each value is an expression.")
    ] = {}
    flags: Annotated[
        Flags, Meta(description="Device compiler flags: a list, or one each for nvidia, amd, sim.")
    ] = []


class LaunchKeys(_Keys, frozen=True, kw_only=True):
    grid: Scalars | None = None
    block: Scalars | None = None
    shared: Scalar | None = None
    max_threads: Scalar | None = None
    min_blocks: Scalar | None = None


class StepKeys(LaunchKeys, frozen=True, kw_only=True):
    condition: Scalar | None = field(default=None, name="if")


class CaseKeys(_Keys, frozen=True, kw_only=True):
    variants: dict[str, list[Scalar]] = {}
    constants: dict[str, Scalar | dict[str, Scalar]] = {}
    build_if: Scalar | None = None
    let: dict[str, Scalar] = {}
    run_if: Scalar | None = None
    require: list[Scalar] = []
    launch: LaunchKeys | None = None
    steps: dict[str, StepKeys] = {}
    includes: list[str] = []
    include_dirs: list[str] = []
    defines: dict[str, Scalar] = {}
    logical_warp: Scalar | None = None


class HeaderKeys(CaseKeys, frozen=True, kw_only=True):
    doc: str = ""
    args: dict[str, str]
    cases: dict[str, CaseKeys] = {}
    flags: Flags = []

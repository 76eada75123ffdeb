"""The keys of targets.yaml, of a template's header and of its tuning file, declared once.

The reader and the JSON schema both come from these types. Every scalar is read as text.
"""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct, field, structs

__all__ = [
    "DEFAULT_KERNELS",
    "BackwardKeys",
    "CaseKeys",
    "Flags",
    "HeaderKeys",
    "LaunchKeys",
    "ProfileKeys",
    "ProjectKeys",
    "ReleaseKeys",
    "StepKeys",
    "ToolchainKeys",
    "TunedRuleKeys",
    "TuningKeys",
    "as_list",
]

DEFAULT_KERNELS = ("templates/*.cu.j2", "templates/*.hip.j2")

Scalar = str  # may look like a number or a bool
Scalars = Scalar | list[Scalar]
Flags = list[str] | dict[str, list[str]]
_RequiredDevices = Annotated[
    list[Scalar], Meta(description="GPUs that must be able to run it, as in sm_89 or gfx942.")
]


def as_list(value: str | list[str] | None) -> list[str]:
    return [] if value is None else [value] if isinstance(value, str) else value


class _Keys(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class ProfileKeys(_Keys, frozen=True, kw_only=True):
    """A smaller release, under the name <library>-<profile>."""

    targets: Annotated[list[Scalar], Meta(description="What this profile holds.")]
    required_devices: _RequiredDevices = []
    max_size: Annotated[
        Scalar | None, Meta(description="The most for one artifact; by default, the release's.")
    ] = None


class ReleaseKeys(_Keys, frozen=True, kw_only=True):
    """What `warpbuild release` makes."""

    targets: Annotated[
        list[Scalar] | None, Meta(description="What it holds; by default, the project's targets.")
    ] = None
    required_devices: _RequiredDevices = []
    max_size: Annotated[
        Scalar, Meta(description="The most for one artifact, as in 20 MB or 512 KiB.")
    ] = "100 MB"
    machines: Annotated[
        list[str], Meta(description="Hosts: x86_64 and aarch64 for Linux, and windows-x86_64.")
    ] = field(default_factory=lambda: ["x86_64", "aarch64"])
    profiles: Annotated[dict[str, ProfileKeys], Meta(description="Smaller releases, by name.")] = {}
    huggingface: Annotated[
        Scalar, Meta(description="true, to write the folder that Hugging Face's kernels loads.")
    ] = "false"
    description: Annotated[str | None, Meta(description="One line about the library.")] = None
    readme: Annotated[str | None, Meta(description="A file for the wheel's page.")] = None
    homepage: Annotated[str | None, Meta(description="The project's URL.")] = None
    license: Annotated[str | None, Meta(description="An SPDX expression, as in MIT.")] = None
    license_files: Annotated[list[str], Meta(description="Files to put in every artifact.")] = []
    dependencies: Annotated[list[str], Meta(description="What pip installs with the wheel.")] = []


class ToolchainKeys(_Keys, frozen=True, kw_only=True):
    """Which compilers to use. Those that pip brings are the default."""

    nvidia: Annotated[
        str, Meta(description="nvrtc, nvrtc12 for CUDA 12, or the name or path of an nvcc.")
    ] = "nvrtc"
    amd: Annotated[str, Meta(description="zig, or the name or path of a clang.")] = "zig"
    hip: Annotated[
        str, Meta(description="Whose HIP headers that clang reads: warpbuild, or rocm.")
    ] = "warpbuild"
    host: Annotated[str, Meta(description="zig, or the name or path of a C compiler.")] = "zig"


class ProjectKeys(_Keys, frozen=True, kw_only=True):
    """A warpbuild project: targets.yaml."""

    name: Annotated[str, Meta(description="Names the library, the Python package and the C API.")]
    version: Annotated[Scalar, Meta(description="The library's version.")] = "0.0.0"
    targets: Annotated[
        list[Scalar], Meta(description="What to build for; `warpbuild targets --all` lists them.")
    ]
    kernels: Annotated[
        list[str], Meta(description="Templates, as paths or globs from this folder.")
    ] = field(default_factory=lambda: list(DEFAULT_KERNELS))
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
    size_checks: Annotated[
        Scalar | None, Meta(description="false, if no kernel keeps a size in under 64 bits.")
    ] = None
    toolchain: ToolchainKeys = field(default_factory=ToolchainKeys)
    release: ReleaseKeys = field(default_factory=ReleaseKeys)


class LaunchKeys(_Keys, frozen=True, kw_only=True):
    grid: Scalars | None = None
    block: Scalars | None = None
    shared: Scalar | None = None
    max_threads: Scalar | None = None
    min_blocks: Scalar | None = None

    def over(self, base: LaunchKeys | None) -> LaunchKeys:
        own = {key: value for key, value in structs.asdict(self).items() if value is not None}
        return structs.replace(base or self, **own)


class StepKeys(LaunchKeys, frozen=True, kw_only=True):
    condition: Scalar | None = field(default=None, name="if")
    repeat: Scalar | None = None


class CaseKeys(_Keys, frozen=True, kw_only=True):
    variants: dict[str, list[Scalar]] = {}
    constants: dict[str, Scalar | dict[str, Scalar]] = {}
    tunable: dict[str, list[Scalar]] = {}
    build_if: list[Scalar] = []
    let: dict[str, Scalar] = {}
    run_if: list[Scalar] = []
    require: list[Scalar] = []
    launch: LaunchKeys | None = None
    steps: dict[str, StepKeys] = {}
    cpp_constants: dict[str, Scalar] = {}
    includes: list[str] = []
    sources: list[str] = []
    include_dirs: list[str] = []
    defines: dict[str, Scalar] = {}
    logical_warp: Scalar | None = None


class BackwardKeys(_Keys, frozen=True, kw_only=True):
    kernel: str
    args: dict[str, str] = {}
    buffers: list[str] = []


class HeaderKeys(CaseKeys, frozen=True, kw_only=True):
    doc: str = ""
    backward: str | BackwardKeys | None = None
    extends: str | None = None
    args: dict[str, str] = {}
    cases: dict[str, CaseKeys] = {}
    flags: Flags = []
    size_checks: Scalar | None = None


class TunedRuleKeys(_Keys, frozen=True, kw_only=True):
    condition: Scalar = field(name="if")
    use: str


class TuningKeys(_Keys, frozen=True, kw_only=True):
    """One processor's part of a tuning file."""

    timed_on: str = ""
    fingerprint: str
    rules: list[TunedRuleKeys]

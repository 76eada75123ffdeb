"""Decides a build's targets from its options, other tools' variables and targets.yaml."""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import BuildError, Problem, Text, fail
from .advice import narrow_ptx_note
from .spellings import split_targets
from .target import Target, parse_targets

__all__ = [
    "TARGET_VARIABLES",
    "TargetChoice",
    "choose_targets",
    "variables_in_force",
    "visible_gpus",
]

# For each vendor, the first of its variables that is set is used.
_VARIABLES = {
    "nvidia": ("CMAKE_CUDA_ARCHITECTURES", "TORCH_CUDA_ARCH_LIST"),
    "amd": ("CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "PYTORCH_ROCM_ARCH"),
}
TARGET_VARIABLES = (*_VARIABLES["nvidia"], *_VARIABLES["amd"])

# CMake and HIP's package turn each of these into the other variable. Alone, it only gets a note.
_SEEDS = {"CUDAARCHS": "CMAKE_CUDA_ARCHITECTURES", "AMDGPU_TARGETS": "GPU_TARGETS"}

_TITLES = {"nvidia": "NVIDIA", "amd": "AMD"}
_UNSET = ("", "off", "false", "no", "0")  # CMake's ways to ask for no architecture flags
# As nvcc 13.0 expands them, so that the list does not change with the installed compiler.
_CMAKE_KEYWORDS = {
    "all": "75 80 86 87 88 89 90 100 103 110 120+ptx 121",
    "all-major": "75 80 90 100 110 120+ptx",
}


@dataclass(frozen=True)
class TargetChoice:
    targets: tuple[Target, ...]
    origins: Mapping[str, str]  # by target name: a file, an option or a variable
    notes: tuple[str, ...] = ()  # what was replaced or ignored, or is likely to surprise
    gpus: list[str] | None = None  # this machine's, if the list depends on them

    def describe(self) -> str:
        by_origin: dict[str, list[str]] = {}
        for target in self.targets:
            by_origin.setdefault(self.origins[target.name], []).append(target.spelling)
        lines = [f"Targets from {origin}: {' '.join(names)}" for origin, names in by_origin.items()]
        return "\n".join([*lines, *self.notes])


def variables_in_force(variables: Mapping[str, str]) -> dict[str, str]:
    # Quotes survive `docker run --env-file` and many a CI setting.
    values = {name: variables.get(name, "").strip(" \t\r\n\"'") for name in TARGET_VARIABLES}
    return {name: value for name, value in values.items() if value.lower() not in _UNSET}


def choose_targets(
    texts: Sequence[str], origin: str, variables: Mapping[str, str], *, final: bool = False
) -> TargetChoice:
    """A variable replaces its own vendor's part of the list, unless the list is `final`."""
    values = variables_in_force(variables)
    first = {v: next((n for n in names if n in values), "") for v, names in _VARIABLES.items()}
    used = {vendor: name for vendor, name in first.items() if name and not final}
    machine = _Machine()
    listed = parse_targets(machine.resolve(split_targets(texts), required=not used))
    targets = [target for target in listed if target.vendor not in used]
    origins = {target.name: origin for target in targets}
    notes = []
    for vendor, name in used.items():
        own = _read_variable(name, values[name], vendor, machine)
        targets += own
        origins |= {target.name: name for target in own}
        kept = {output for target in own for output in target.outputs}
        if lost := [t for t in listed if t.vendor == vendor and not kept.issuperset(t.outputs)]:
            notes.append(f"{name} replaces {' '.join(t.spelling for t in lost)} of {origin}.")
    for vendor, names in _VARIABLES.items():
        ignored = [name for name in names if name in values and name != used.get(vendor)]
        notes += [f"{name} is ignored: {used.get(vendor, origin)} comes first." for name in ignored]
    for seed, name in _SEEDS.items():
        if variables.get(seed) and name not in values and not final:
            notes.append(f"{seed} is ignored: set {name}.")
    if not targets:
        remedy = "List at least one, as in `sm_90, gfx942, sim32, sim64`."
        raise fail(f"{origin} names no target", texts[0] if texts else None, remedy)
    if note := narrow_ptx_note(targets):
        notes.append(note)
    return TargetChoice(tuple(targets), origins, tuple(notes), machine.gpus)


def _read_variable(name: str, value: str, vendor: str, machine: _Machine) -> tuple[Target, ...]:
    words = split_targets([value])
    if name == "CMAKE_CUDA_ARCHITECTURES":
        words = [word + "+ptx" if re.fullmatch(r"\d+[af]?", word, re.I) else word for word in words]
        words = _CMAKE_KEYWORDS.get(value.lower(), "").split() or words
    try:
        if name == "TORCH_CUDA_ARCH_LIST" and "native" in map(str.lower, words):
            words.append(machine.resolve(["native"], vendor)[-1] + "+ptx")
        targets = parse_targets(machine.resolve(words, vendor))
        if not targets:
            raise fail("it names no target")
        for target in targets:
            if target.vendor != vendor:
                raise fail(f"{target.name} is not an {_TITLES[vendor]} target")
    except BuildError as error:
        unset = f"Correct {name}, unset it, or pass --targets."
        raise BuildError(
            Problem(f"in {name}: {problem.cause}", None, f"{problem.remedy}\n{unset}".lstrip())
            for problem in error.problems
        ) from None
    return targets


class _Machine:
    def __init__(self) -> None:
        self.gpus: list[str] | None = None  # asked for only when a list says `native`

    def resolve(self, words: Sequence[str], vendor: str = "", required: bool = True) -> list[str]:
        """Replaces the word `native` by the GPUs' processors."""
        resolved = []
        for word in words:
            if word.lower() != "native":
                resolved.append(word)
                continue
            self.gpus = visible_gpus() if self.gpus is None else self.gpus
            gpus = [gpu.name for gpu in _sorted(self.gpus, word) if vendor in ("", gpu.vendor)]
            if required and not gpus:
                remedy = (
                    "Name the GPUs to build for, as in sm_90, gfx942 or H100; none need be present."
                    "\n`warpbuild doctor` tells why a GPU is not seen."
                )
                kind = f"{_TITLES[vendor]} GPU" if vendor else "GPU"
                raise fail(f"'{word}' finds no {kind} on this machine", word, remedy)
            resolved += [Text(gpu, word) for gpu in gpus]
        return resolved


def _sorted(gpus: Sequence[str], at: str) -> list[Target]:
    targets = parse_targets(Text(gpu, at) for gpu in gpus)
    return sorted(targets, key=lambda target: (target.processor.capability, target.name))


def visible_gpus() -> list[str]:
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("native_probe.py"))]
    probe = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if probe.returncode:
        cause = f"'native': asking the GPU drivers failed with status {probe.returncode}"
        raise fail(cause, remedy="Name the GPUs to build for, and run `warpbuild doctor`.")
    return re.findall(r"^gpu (\S+)$", probe.stdout, re.MULTILINE)

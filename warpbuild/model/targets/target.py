"""Targets as users spell them: a processor, and which form of code to make for it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ...base.errors import BuildError, Problem, Text, fail, suggest
from .processors import PROCESSORS, Processor
from .products import PRODUCTS
from .spellings import GROUPS, expand_group, product_processor, split_targets

__all__ = ["TARGET_NAMES", "VENDORS", "WARP_SIZES", "Target", "parse_target", "parse_targets"]

VENDORS = ("nvidia", "amd", "sim")
WARP_SIZES = tuple(sorted({processor.warp_size for processor in PROCESSORS.values()}))

_STAND_IN = "sim:"
_MOST_PROBLEMS = 20
_SEE_ALL = "`warpbuild targets --all` lists them."
_NVIDIA = re.compile(
    r"(?:(?P<form>sm|compute)[_-]?)?(?P<number>[0-9]+(?:\.[0-9])?)(?P<suffix>[af]?)"
    r"(?:-(?P<part>real|virtual))?"
)


@dataclass(frozen=True)
class Target:
    processor: Processor
    suffix: str = ""
    features: tuple[str, ...] = ()  # sorted, such as ("sramecc+", "xnack-")
    is_ptx: bool = False
    with_ptx: bool = False  # one compilation gives both the cubin and its PTX
    stands_in: bool = False  # a simulator with this processor's constants, branches and limits
    checked: bool = False  # a simulator that checks every access, as `warpbuild test` builds it

    @property
    def name(self) -> str:
        if self.stands_in:
            return _STAND_IN + self.real.name
        if self.is_ptx:
            return f"compute_{self.processor.capability}{self.suffix}"
        return ":".join((self.processor.name + self.suffix, *self.features))

    @property
    def spelling(self) -> str:
        return self.name + ("+ptx" if self.with_ptx else "")

    @property
    def vendor(self) -> str:
        return "sim" if self.stands_in else self.processor.vendor

    @property
    def is_simulator(self) -> bool:
        return self.vendor == "sim"

    @property
    def real(self) -> Target:
        """The target that templates and rules see."""
        return replace(self, stands_in=False)

    @property
    def warp_size(self) -> int:
        return self.processor.warp_size

    @property
    def file_stem(self) -> str:
        """The name without colons, which Make and some file systems cannot take."""
        return self.name.replace(":", "_")

    @property
    def identifier(self) -> str:
        """The name as part of a C name."""
        return self.name.translate(str.maketrans(":+-", "_pm"))

    @property
    def outputs(self) -> tuple[Target, ...]:
        """One target for each code object that this one gives."""
        plain = replace(self, with_ptx=False)
        return (plain, replace(plain, is_ptx=True)) if self.with_ptx else (self,)

    def feature(self, name: str) -> str:
        """'+' or '-' if the target states the feature, else nothing."""
        return next((feature[-1] for feature in self.features if feature[:-1] == name), "")


def _forms(processor: Processor) -> Iterator[Target]:
    stated = (("", f"{feature}+", f"{feature}-") for feature in sorted(processor.features))
    for features in itertools.product(*stated):
        for suffix in ("", *processor.suffixes):
            for is_ptx in {False, processor.has_ptx}:
                yield Target(processor, suffix, tuple(filter(None, features)), is_ptx)


# All that `target.name` can be.
TARGET_NAMES = frozenset(form.name for one in PROCESSORS.values() for form in _forms(one))


def parse_target(text: str) -> Target:
    if text.lower().startswith(_STAND_IN):
        real = _parse_plain(Text(text[len(_STAND_IN) :], text))
        if real.vendor == "sim":
            raise fail(f"'{real.name}' is already a simulator", text, f"Write '{real.name}'.")
        return replace(real, with_ptx=False, stands_in=True)
    return _parse_plain(text)


def _parse_plain(text: str) -> Target:
    name, with_ptx = text.lower().removesuffix("+ptx"), text.lower().endswith("+ptx")
    product, colon, stated = name.partition(":")
    name = (product_processor(product) or product) + colon + stated
    if match := _NVIDIA.fullmatch(name):
        return _nvidia_target(text, match, with_ptx)
    processor_name, *features = name.split(":")
    processor = PROCESSORS.get(processor_name)
    if processor is None:
        raise _unknown_target(text, processor_name)
    if with_ptx:
        raise fail(f"'{text}': only NVIDIA targets have PTX", text, f"Write '{name}'.")
    for feature in features:
        if feature[:-1] not in processor.features or feature[-1] not in "+-":
            valid = [known + sign for known in processor.features for sign in "+-"]
            remedy = f"Use one of: {', '.join(valid)}." if valid else f"Write '{processor.name}'."
            raise fail(f"{processor.name} has no feature '{feature}'", text, remedy)
    if len({feature[:-1] for feature in features}) != len(features):
        raise fail(f"'{text}' states a feature twice", text, "State each feature once.")
    return Target(processor, features=tuple(sorted(features)))


def parse_targets(texts: Iterable[str]) -> tuple[Target, ...]:
    """Parses a list, whose items may hold several targets. A repeated target is built once."""
    targets: dict[str, Target] = {}
    problems: list[Problem] = []
    for text in dict.fromkeys(split_targets(texts)):
        try:
            for target in map(parse_target, _members(text)):
                _check_features_agree(target, text, targets.values())
                if target.with_ptx or target.name not in targets:
                    targets[target.name] = target
        except BuildError as error:
            problems += error.problems
        if len(problems) >= _MOST_PROBLEMS:
            break
    if problems:
        raise BuildError(problems)
    implied = {target.outputs[1] for target in targets.values() if target.with_ptx}
    return tuple(target for target in targets.values() if target not in implied)


def _members(text: str) -> list[str]:
    prefix = _STAND_IN if text.lower().startswith(_STAND_IN) else ""
    return [Text(prefix + member, text) for member in expand_group(Text(text[len(prefix) :], text))]


def _nvidia_target(text: str, match: re.Match[str], with_ptx: bool) -> Target:
    name = "sm_" + match["number"].replace(".", "")
    processor = PROCESSORS.get(name)
    if processor is None:
        raise _unknown_target(text, name)
    if match["suffix"] not in processor.suffixes:
        raise fail(f"{name} has no '{match['suffix']}' form", text, f"Write '{name}'.")
    is_ptx = match["form"] == "compute" or match["part"] == "virtual"
    if match["part"] == "real" and (is_ptx or with_ptx):
        raise fail(f"'{text}' asks both for PTX and for none", text, "Remove '-real'.")
    return Target(processor, match["suffix"], is_ptx=is_ptx, with_ptx=with_ptx and not is_ptx)


def _unknown_target(text: str, name: str) -> BuildError:
    if name == "native":
        cause = f"'{text}' cannot be used here: the result must not depend on this machine"
        return fail(cause, text, "Name the targets, as in sm_90 or gfx942.")
    if name in GROUPS:
        return fail(f"'{text}' is a group of targets", text, "Name one of them.")
    return fail(f"unknown target '{text}'", text, f"{_hint(text, name)} {_SEE_ALL}".lstrip())


def _hint(text: str, name: str) -> str:
    """The name that is spelled most alike is often that of other hardware, so it comes last."""
    if re.fullmatch(r"sm_[23]\d|kepler.*|gfx[678]\d\d", name):
        return "It is too old: the first are sm_50 and gfx900."
    if name in ("gfx940", "gfx941"):
        return "LLVM has dropped it. MI300 is gfx942."
    if feature := re.fullmatch(r"(gfx\w+)-((?:xnack|sramecc)[+-])", name):
        return f"Did you mean '{feature[1]}:{feature[2]}'?"
    known = [*PROCESSORS, *GROUPS, *PRODUCTS, "native"]
    word = text.lower()
    completed = (f"gfx{word}", f"rtx{word}", f"{name}0", f"{name}-all", f"{name}-generic")
    return suggest(next((whole for whole in completed if whole in known), name), known)


def _check_features_agree(target: Target, text: str, earlier: Iterable[Target]) -> None:
    stated = [feature[:-1] for feature in target.features]
    for other in earlier:
        if target.stands_in or other.stands_in:
            continue
        if other.processor == target.processor and [f[:-1] for f in other.features] != stated:
            raise fail(
                f"'{target.name}' cannot share a fat binary with '{other.name}'",
                text,
                "State a feature in all targets of a processor, or in none.",
            )

"""What is compiled: one kernel's variants for one target, and their source."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..base.errors import Problem
from . import limits
from .expr import Expression, Value
from .spec import Case, Kernel, Parameter, Step
from .targets import Target

__all__ = [
    "REGION_FLAGS",
    "REGION_PLACES",
    "SOURCES_END",
    "SOURCES_START",
    "Entry",
    "Imitation",
    "Preference",
    "Source",
    "Unit",
    "Variant",
    "parameters",
    "simulator_prefix",
]

# Between these lines a rendered unit includes its `sources`, until they are cut.
SOURCES_START, SOURCES_END = "// What the body reaches of `sources`:", "// The end of `sources`."
# What a checked unit exports after its prefix: a byte for each region of code, and a line of text.
REGION_FLAGS, REGION_PLACES = "wb_region_flags", "wb_region_places"


class Imitation(enum.Enum):
    """Which of its GPU's macros the code of a stand-in sees."""

    NONE = enum.auto()  # for code that asks for none, and so can share its compilation
    PREDEFINED = enum.auto()
    EXACT = enum.auto()  # also the vendor's WB_ macro, which guards assembly, and not WB_SIM


@dataclass(frozen=True)
class Entry:
    """One compiled function: a step of a variant."""

    symbol: str
    step: Step
    max_threads: int
    min_blocks: int
    block: tuple[int, ...]  # empty unless it is known at build time
    can_run: bool  # false if its `if` fails whatever the call


@dataclass(frozen=True)
class Variant:
    case: Case
    label: str
    symbol: str
    values: Mapping[str, Value]  # built-in names, axes and constants
    defines: Mapping[str, Value]
    entries: tuple[Entry, ...]
    can_run: bool  # false if its `run_if` fails whatever the call
    setting: Mapping[str, Value]  # of its tunables; empty if they are as the header defines them


@dataclass(frozen=True)
class Preference:
    """A rule of a tuning file. A variant may count on those before it having refused the call."""

    condition: Expression
    winner: Variant
    earlier: int  # how many of the untuned variants come before it
    siblings: tuple[Variant, ...]  # those before it with its setting, which are not compiled


@dataclass(frozen=True)
class Unit:
    """One kernel's variants for one target: what is compiled, and cached, as a whole."""

    kernel: Kernel
    target: Target
    variants: tuple[Variant, ...]
    imitation: Imitation = Imitation.PREDEFINED  # only of a stand-in
    first_variant: int = 0  # of a part of a unit: its place in the whole
    # Each has the symbol, and so the code, of one of `variants`.
    tuned: tuple[Variant, ...] = ()
    rules: tuple[Preference, ...] = ()
    unused_tuning: Problem | None = None

    @property
    def rows(self) -> list[Variant]:
        """Of the dispatcher's table."""
        return [*(variant for variant in self.variants if not variant.setting), *self.tuned]

    def with_only(self, variants: Iterable[Variant]) -> Unit:
        kept = {variant.symbol: variant for variant in variants}
        tuned = tuple(variant for variant in self.tuned if variant.symbol in kept)
        return replace(self, variants=tuple(kept.values()), tuned=tuned)

    @property
    def warp_size(self) -> int:
        """What `warp_size` means in this kernel."""
        return self.kernel.logical_warp or self.target.warp_size

    @property
    def joins_items(self) -> bool:
        """Whether one launch serves many items of the lists. A simulator runs them one by one."""
        return bool(self.kernel.lists) and not self.target.is_simulator

    def entry_parameters(self, case: Case) -> list[Parameter]:
        """What a launch passes."""
        found = parameters(self.kernel, case)
        if not self.joins_items:
            return found
        size, table = 8 * limits.ITEM_TABLE_WORDS, "WB_TABLE wb::detail::item_table "
        shared = [parameter for parameter in found if not parameter.is_per_item]
        return [*shared, Parameter("wb_items", "items", size, table)]

    @property
    def entries(self) -> list[Entry]:
        return [entry for variant in self.variants for entry in variant.entries]

    @property
    def cpp_constants(self) -> list[tuple[str, str]]:
        """A variant's symbol and a name, for each value that its code must state, by number."""
        return [(one.symbol, name) for one in self.variants for name in one.case.cpp_constants]


@dataclass(frozen=True)
class Source:
    unit: Unit
    path: str  # within the output folder
    text: str
    lengths: tuple[int, ...]  # the text ends with so many characters for each variant
    templates: tuple[Path, ...]
    looked_for: frozenset[Path]  # where a new template would matter
    originals: tuple[Path, ...] = ()  # the files that code was cut from
    missing_headers: tuple[str, ...] = ()  # those that they include, and that were read as empty

    @property
    def without_target_name(self) -> str:
        """The text, less the comment and the file name by which alone many targets differ."""
        return self.text.partition("\n")[2].replace(self.path, self.unit.kernel.name)

    def part(self, first: int, end: int) -> Source:
        """With only these of its variants."""
        before, own = sum(self.lengths[:first]), self.lengths[first:end]
        common = len(self.text) - sum(self.lengths)
        text = self.text[:common] + self.text[common + before : common + before + sum(own)]
        unit = replace(self.unit, variants=self.unit.variants[first:end], first_variant=first)
        return replace(self, unit=unit, text=text, lengths=own)


def parameters(kernel: Kernel, case: Case) -> list[Parameter]:
    """The body's signature. Rendering, verifying and launching all follow this list."""
    axes = [axis.name for axis in case.axes]
    found = [parameter for argument in kernel.arguments for parameter in argument.parameters(axes)]
    sizes = [(name, "dimension") for name in kernel.dimensions if name not in axes]
    sizes += [(name, "let") for name in case.lets]
    found += [Parameter(*size, is_per_item=bool(kernel.lists)) for size in sizes]
    return [*found, Parameter("repetition", "repetition")] if case.repeats else found


def simulator_prefix(kernel: str, target: Target) -> str:
    """Of the symbols of a simulator's unit, which are all linked into one library."""
    return f"wb_{target.identifier}_{len(kernel)}{kernel}_"

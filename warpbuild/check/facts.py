"""What a function was seen to do. Reading records these, and the rules judge them.

Each has the cards on which its line runs, given the #if and the tests of the width around it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .outline import Definition
from .source import Site
from .values import Origin, Role, SharedArray, Value

__all__ = [
    "Cached",
    "ConstantNeeded",
    "DeviceZero",
    "Fact",
    "Facts",
    "FixedWidth",
    "HalvesTaken",
    "HostUse",
    "LaneShift",
    "Launch",
    "MaskUse",
    "Narrowing",
    "Oversized",
    "SharedIndex",
    "Shuffle",
    "Split",
    "Stride",
    "Turn",
    "VoteCount",
]


@dataclass(eq=False, slots=True)
class Fact:
    site: Site
    cards: int


@dataclass(eq=False, slots=True)
class HostUse(Fact):
    name: str
    origin: Origin


@dataclass(eq=False, slots=True)
class ConstantNeeded(Fact):
    """`warpSize` stands where the language needs a constant."""

    place: str
    value: Value


@dataclass(eq=False, slots=True)
class Narrowing(Fact):
    """A ballot goes into something of 32 bits."""

    into: str
    value: Value
    is_explicit: bool = False


@dataclass(eq=False, slots=True)
class HalvesTaken(Fact):
    """A ballot is shifted down, so its upper half is not forgotten."""

    name: str


@dataclass(eq=False, slots=True)
class VoteCount(Fact):
    """All the bits of a whole ballot are counted."""


@dataclass(eq=False, slots=True)
class Turn(Fact):
    """The leader of a group of 32 threads signals, or waits. The site is the test for it."""

    waits: bool


@dataclass(eq=False, slots=True)
class MaskUse(Fact):
    """A value stands for a set of lanes."""

    user: str
    mask: Value


@dataclass(eq=False, slots=True)
class LaneShift(Fact):
    """Something of 32 bits is shifted by a lane's number, or by the width."""

    amount: Value


@dataclass(eq=False, slots=True)
class Split(Fact):
    """A thread's number is split into a lane and a warp."""

    width: Value
    lanes: int  # 0 if that is the hardware's width
    is_lane: bool
    name: str = ""  # of the variable that gets it
    selects_votes: int = 0  # the cards on which it picks bits of a whole ballot
    picks_leader: bool = False  # it is compared with 0


@dataclass(eq=False, slots=True)
class FixedWidth(Fact):
    """A number stands for the width: the last lane, a warp's start, a count, and the like."""

    use: str  # last, start, count, all or lockstep
    lanes: int
    value: Value


@dataclass(eq=False, slots=True)
class Oversized(Fact):
    """A block has too many threads at 64 lanes."""

    width: Value


@dataclass(eq=False, slots=True)
class Shuffle(Fact):
    direction: str  # up, down, xor, or nothing if it reads a given lane
    operand: Value
    width: Value | None
    mask_is_narrow: bool = False


@dataclass(eq=False, slots=True)
class Stride(Fact):
    """A loop from a thread's or a lane's number, in steps of a width."""

    start: Value
    step: Value


@dataclass(eq=False, slots=True)
class SharedIndex(Fact):
    """The site is the array's declaration."""

    array: SharedArray
    dimension: int
    index: Value
    used: Site
    is_bounded: bool
    is_written: bool


@dataclass(eq=False, slots=True)
class Cached(Fact):
    """A queried width is kept for the life of the process."""

    name: str
    origin: Origin


@dataclass(eq=False, slots=True)
class DeviceZero(Fact):
    """The width is asked of device 0."""

    is_for_another: bool  # this function, or the one that calls it, works with other devices


@dataclass(eq=False, slots=True)
class Launch(Fact):
    kernels: list[Definition]
    grid: Value
    block: Value
    shared: Value


_Fact = TypeVar("_Fact", bound=Fact)


@dataclass(eq=False, slots=True)
class Facts:
    """Of a function, and of those that it calls."""

    all: dict[Fact, None] = field(default_factory=dict)  # an ordered set
    splits: dict[tuple[Site | None, bool], Split] = field(default_factory=dict)
    by_kind: dict[type[Fact], list[Any]] = field(default_factory=dict)  # those that run on a card
    has_ballot: bool = False
    joins_lanes: bool = False  # by a vote or a barrier, which spans the hardware's warp
    most_threads: Value | None = None  # its launch bound

    def add(self, fact: Fact) -> None:
        if fact.cards and fact not in self.all:
            self.by_kind.setdefault(type(fact), []).append(fact)
        self.all[fact] = None
        if isinstance(fact, Split):
            self.splits[fact.site, fact.is_lane] = fact

    def remove(self, fact: Fact) -> None:
        del self.all[fact]
        self.by_kind[type(fact)].remove(fact)

    def split_behind(self, value: Value) -> Split | None:
        """That gave a lane's or a warp's number."""
        return self.splits.get((value.at, value.role not in (Role.WARP, Role.GROUP)))

    def of(self, kind: type[_Fact]) -> Sequence[_Fact]:
        return self.by_kind.get(kind, ())

"""What a function was seen to do. Reading records these, and the rules judge them.

Each has the cards on which its line runs, given the #if and the tests of the width around it.
"""

from __future__ import annotations

from typing import Any, TypeVar

import msgspec

from .outline import Definition
from .source import Site
from .values import Origin, Role, SharedArray, Value

__all__ = [
    "AllLanes",
    "Cached",
    "ConstantNeeded",
    "Fact",
    "Facts",
    "HalvesTaken",
    "HostUse",
    "LaneShift",
    "Launch",
    "MaskUse",
    "Narrowing",
    "SharedIndex",
    "Shuffle",
    "Split",
    "Stride",
]


class Fact(msgspec.Struct, eq=False):
    site: Site
    cards: int


class HostUse(Fact):
    name: str
    origin: Origin


class ConstantNeeded(Fact):
    """`warpSize` stands where the language needs a constant."""

    place: str
    value: Value


class Narrowing(Fact):
    """A ballot goes into something of 32 bits."""

    into: str
    value: Value
    is_explicit: bool = False


class HalvesTaken(Fact):
    """A ballot is shifted down, so its upper half is not forgotten."""

    name: str


class AllLanes(Fact):
    """A ballot is compared with the votes of 64 lanes."""

    votes: Value


class MaskUse(Fact):
    """A value stands for a set of lanes."""

    user: str
    mask: Value


class LaneShift(Fact):
    """Something of 32 bits is shifted by a lane's number, or by the width."""

    amount: Value


class Split(Fact):
    """A thread's number is split into a lane and a warp."""

    width: Value
    lanes: int  # 0 if that is the hardware's width
    is_lane: bool
    name: str = ""  # of the variable that gets it
    picks_leader: bool = False  # it is compared with 0


class Shuffle(Fact):
    direction: str  # up, down, xor, or nothing if it reads a given lane
    operand: Value
    width: Value | None
    mask_is_narrow: bool = False


class Stride(Fact):
    """A loop from a thread's or a lane's number, in steps of a width."""

    start: Value
    step: Value


class SharedIndex(Fact):
    """The site is the array's declaration."""

    array: SharedArray
    dimension: int
    index: Value
    used: Site


class Cached(Fact):
    """A queried width is kept for the life of the process."""

    name: str
    origin: Origin


class Launch(Fact):
    kernels: list[Definition]
    grid: Value
    block: Value


_Fact = TypeVar("_Fact", bound=Fact)


class Facts:
    """Of a function, and of those that it calls."""

    def __init__(self) -> None:
        self.by_kind: dict[type[Fact], dict[Any, None]] = {}  # ordered sets
        self._splits: dict[tuple[Site | None, bool], Split] = {}
        self.has_ballot = False
        self.joins_lanes = False  # by a vote or a barrier, which spans the hardware's warp

    def add(self, fact: Fact) -> None:
        if fact.cards:
            self.by_kind.setdefault(type(fact), {})[fact] = None
        if isinstance(fact, Split):
            self._splits[fact.site, fact.is_lane] = fact

    def remove(self, fact: Fact) -> None:
        del self.by_kind[type(fact)][fact]

    def of(self, kind: type[_Fact]) -> list[_Fact]:
        return list(self.by_kind.get(kind, ()))

    def split_behind(self, value: Value) -> Split | None:
        """That gave a lane's or a warp's number."""
        return self._splits.get((value.at, value.role not in (Role.WARP, Role.GROUP)))

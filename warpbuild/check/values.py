"""What is known of an expression."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

import msgspec

from .numbers import UNKNOWN, Numbers
from .source import Site, Source

__all__ = ["NOTHING", "Kind", "Origin", "Role", "SharedArray", "Value", "stronger"]


class Kind(enum.IntEnum):
    """How a width was come by. Where two meet in an expression, the later one here prevails."""

    PARAMETER = enum.auto()  # the caller's business
    FIXED = enum.auto()  # a number that is named as a width
    QUERY = enum.auto()  # asked of a device, at run time
    VENDOR = enum.auto()  # 64 for all of AMD
    TARGET = enum.auto()  # a constant that differs by processor
    BUILTIN = enum.auto()  # warpSize


class Role(enum.Enum):
    NONE = enum.auto()
    THREAD = enum.auto()  # grows by one from each lane to the next
    LANE = enum.auto()  # a thread's number modulo the hardware's width
    WARP = enum.auto()  # and divided by it
    GROUP_LANE = enum.auto()  # a thread's number modulo 32 or 64
    GROUP = enum.auto()  # and divided by it
    GROUP_PLACE = enum.auto()  # worked out from a lane of a group of 32, and constants
    LEADER = enum.auto()  # a test for one lane of each group of 32
    BLOCK = enum.auto()  # the threads in a block, or a little more
    WARP_START = enum.auto()  # the hardware's warp, times a fixed width
    BALLOT = enum.auto()  # has a bit for each lane
    BITS = enum.auto()  # made by shifting a bit, perhaps to a lane's place
    VOTER = enum.auto()  # the number of a lane, found among the bits of a whole ballot
    EACH_LANE = enum.auto()  # counts up to a width
    COUNTER = enum.auto()  # counts up from 0 to anything else
    STEP = enum.auto()  # counts a short loop's rounds; `lanes` is 2 to their number
    LADDER = enum.auto()  # halves or doubles in a loop; its numbers are the lanes that it spans
    DEVICE_ZERO = enum.auto()  # its properties, from a library that serves every device
    BOUND = enum.auto()  # a comparison that leaves out the higher threads

    __hash__ = object.__hash__  # Enum's own is slow


@dataclass(eq=False)
class Origin:
    """Where a width comes from. Evidence gathers here until every function has been read."""

    kind: Kind
    name: str
    site: Site | None = None  # none for a compiler's or a library's own, used as it is
    account: str = ""  # of its value
    is_width: bool = True  # false while it may be any other 32 or 64
    wrong: int = 0  # the cards whose width it is not
    wrong_on_host: int = 0
    guard: Site | None = None  # the #if that tests the processor
    through: str = ""  # the project's own name for a built-in one
    is_local: bool = False  # to one function
    is_argument: bool = False  # of a template, so that the fault is the caller's
    groups_threads: bool = False
    meets_warps: bool = False  # in a function that also depends on the hardware's warps
    sizes_arrays: bool = False
    has_other_uses: bool = False
    first_uses: dict[Source, Site] = field(default_factory=dict)  # on a card where it is wrong

    @property
    def is_only_a_group(self) -> bool:
        """A vendor's 64 is as good as any number, if it only shares work out among threads."""
        return self.kind is Kind.VENDOR and self.groups_threads and not self.meets_warps

    @property
    def is_hardware(self) -> bool:
        return self.kind >= Kind.TARGET


@dataclass(eq=False)
class SharedArray:
    name: str
    site: Site
    sizes: list[Value | None]  # none where the launch gives it


class Value(msgspec.Struct, frozen=True, eq=False, gc=False):
    numbers: Numbers = UNKNOWN
    origin: Origin | None = None
    role: Role = Role.NONE
    narrow: int = 0  # the passes in which its type has 32 bits or fewer
    lanes: int = 0  # of the group that it numbers, or numbers a lane of
    divisor: int = 0  # the fixed width that it was divided by
    at: Site | None = None  # where that width, or a ladder's span, or a passed mask was written
    shifted: Site | None = None  # where its bit was
    array: SharedArray | None = None  # that it points to
    is_masked: bool = False  # a ballot of which only some lanes are left
    name: str = ""  # of the constant or variable that it was read from
    defined: Site | None = None  # where that was

    @property
    def is_in_group(self) -> bool:
        """A lane's number within a group of 32."""
        return self.role is Role.GROUP_PLACE or (self.role is Role.GROUP_LANE and self.lanes == 32)

    @property
    def key(self) -> object:
        return tuple(self.numbers.items()), self.origin, self.role, self.narrow, self.at, self.array


NOTHING = Value()


def stronger(first: Origin | None, second: Origin | None) -> Origin | None:
    if first is None or second is None:
        return first or second
    return second if (second.is_width, second.kind) > (first.is_width, first.kind) else first

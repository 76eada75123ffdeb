"""What is known of an expression, and how a name's definitions make it a warp size."""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from .numbers import HARDWARE, UNKNOWN, Numbers, join, only
from .passes import AMD_CARDS, AMD_HOST, CARDS, EVERY, LANES, NVIDIA_CARDS, OLD_AMD, RADEON, union
from .source import Branch, Site, Source
from .vocabulary import names_bound, names_derived, names_width, speaks_of_warps

__all__ = [
    "NOTHING",
    "NUMBERS_THREADS",
    "Alternative",
    "Kind",
    "Origin",
    "Role",
    "SharedArray",
    "Value",
    "Widths",
    "stronger",
]
# A width at 32 lanes and at 64, as a count, as a mask of lane numbers, and as a shift.
_FORMS = ((32, 64), (31, 63), (5, 6))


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
    BALLOT = enum.auto()  # has a bit for each lane
    BITS = enum.auto()  # made by shifting a 32-bit 1, perhaps to a lane's place
    BLOCK = enum.auto()  # the threads in a block
    STEP = enum.auto()  # counts a short loop's rounds; `lanes` is 2 to their number
    LADDER = enum.auto()  # halves or doubles in a loop; its numbers are the lanes that it spans
    BOUND = enum.auto()  # a comparison that leaves out the higher threads


_ACCOUNTS = {
    Kind.QUERY: "one device's answer",
    Kind.BUILTIN: "built in, and known only on the device",
    Kind.TARGET: "set for each target by the compiler or a library",
}
NUMBERS_THREADS = (Role.THREAD, Role.LANE, Role.GROUP_LANE)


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
    is_argument: bool = False  # of a template, so that the fault is the caller's
    groups_threads: bool = False
    meets_warps: bool = False  # in a function that also depends on the hardware's warps
    first_uses: dict[Source, Site] = field(default_factory=dict)  # on a card where it is wrong

    @property
    def counts_lanes(self) -> bool:
        """A vendor's 64 is as good as any number, if it only shares work out among threads."""
        is_only_a_group = self.kind is Kind.VENDOR and self.groups_threads and not self.meets_warps
        return self.is_width and not is_only_a_group

    @property
    def is_hardware(self) -> bool:
        return self.kind >= Kind.TARGET

    @property
    def provenance(self) -> tuple[str, Site | None]:
        """What it is, and where it was defined."""
        if self.through:
            return f"`{self.through}` comes from `{self.name}`", self.site
        account = self.account or _ACCOUNTS.get(self.kind, _ACCOUNTS[Kind.TARGET])
        return f"`{self.name}` is {account}", self.site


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
    per_64: bool = False  # it was divided by a fixed 64
    at: Site | None = None  # where that width, or a ladder's span, or a passed mask was written
    array: SharedArray | None = None  # that it points to
    name: str = ""  # of the constant or variable that it was read from
    defined: Site | None = None  # where that was

    @property
    def is_in_group(self) -> bool:
        """A lane's number within a group of 32."""
        return self.role is Role.GROUP_PLACE or (self.role is Role.GROUP_LANE and self.lanes == 32)

    @property
    def key(self) -> object:
        return tuple(self.numbers.items()), self.origin, self.role, self.narrow, self.at, self.array

    def provenance(self, otherwise: str) -> tuple[str, Site | None]:
        if self.origin:
            return self.origin.provenance
        return (f"`{self.name}`", self.defined) if self.name and self.defined else (otherwise, None)


NOTHING = Value()


def stronger(first: Origin | None, second: Origin | None) -> Origin | None:
    if first is None or second is None:
        return first or second
    return second if (second.is_width, second.kind) > (first.is_width, first.kind) else first


class Alternative(msgspec.Struct, frozen=True, gc=False):
    value: Value
    passes: int
    site: Site


class Widths:
    """Holds one Origin for each definition, however often it is read."""

    def __init__(self) -> None:
        self.origins: dict[tuple[Kind, str, Site | None], Origin] = {}

    def intern(self, origin: Origin) -> Origin:
        return self.origins.setdefault((origin.kind, origin.name, origin.site), origin)

    def hardware(self, kind: Kind, name: str, site: Site | None = None) -> Value:
        wrong = AMD_CARDS if kind == Kind.BUILTIN else RADEON  # AMD's host pass has seen 64
        origin = self.intern(Origin(kind, name, site, wrong_on_host=wrong))
        return Value(HARDWARE, origin, narrow=EVERY, name=name)

    def argument(self, value: Value, site: Site) -> Value:
        """Traces a plain 64 that is given to a template, which may take it for a width."""
        if value.origin or value.numbers != {64: EVERY}:
            return value
        origin = Origin(Kind.FIXED, "64", site, "given to a template", False, is_argument=True)
        return replace(value, origin=self.intern(origin))

    def copy_of(self, builtin: Origin) -> Origin:
        """What `warpSize` becomes once it has been put in a constant."""
        return self.intern(dataclasses.replace(builtin, kind=Kind.TARGET))

    def renamed(self, value: Value) -> Value:
        """Notes where the project first gives its own name to a built-in width."""
        origin = value.origin
        if origin is None or origin.site or not origin.is_hardware:
            return value
        origin = dataclasses.replace(origin, site=value.defined, through=value.name)
        return replace(value, origin=self.intern(origin))

    def merge(self, name: str, alternatives: Sequence[Alternative], on_host: bool) -> Value:
        """The value of a constant, or of a call, that has these definitions."""
        if not alternatives:
            return NOTHING
        side = (AMD_HOST if on_host else AMD_CARDS) | OLD_AMD
        here = [one for one in alternatives if one.passes & side] or alternatives
        first = next((one for one in here if one.passes & LANES[64]), here[0])
        origin = functools.reduce(stronger, (one.value.origin for one in here))
        narrow = union(one.value.narrow & one.passes for one in alternatives)
        wide = union(~one.value.narrow & one.passes for one in alternatives)
        roles = {one.value.role for one in here} - {Role.NONE}
        numbers = join((one.value.numbers, one.passes) for one in alternatives)
        if origin is None or origin.kind == Kind.FIXED:
            origin = self._recognise(name, numbers, alternatives, on_host) or origin
        role = roles.pop() if len(roles) == 1 else Role.NONE
        value = replace(first.value, numbers=numbers, origin=origin, role=role)
        return replace(value, narrow=narrow & ~wide, name=name, defined=first.site)

    def _recognise(
        self, name: str, numbers: Numbers, alternatives: Sequence[Alternative], on_host: bool
    ) -> Origin | None:
        on_amd = {n: cards & AMD_CARDS for n, cards in numbers.items() if cards & AMD_CARDS}
        if None in on_amd or (on_host and numbers.get(None, 0) & AMD_HOST):
            return None
        forms = _FORMS if speaks_of_warps(name) else _FORMS[:1]
        form = next((form for form in forms if on_amd and set(on_amd) <= set(form)), None)
        if form is None:
            return None
        at_32, at_64 = (on_amd.get(number, 0) for number in form)
        if at_32 & at_64 & LANES[64]:  # a build's own switch decides
            return None
        at_64 &= ~at_32  # one that can run a narrow card at 64 lanes is taken to be off
        is_named = names_width(name) or (form != _FORMS[0] and names_derived(name))
        is_named &= not names_bound(name)
        wrong = at_32 & LANES[64] | at_64 & LANES[32]
        site = next(one.site for one in alternatives if one.passes & (at_64 or at_32))
        if at_32 and at_64:
            host = only(numbers, AMD_HOST)
            if on_host and host is None:  # chosen at run time
                return None
            account = f"{form[1]} or {form[0]} by processor"
            origin = Origin(Kind.TARGET, name, site, account, is_named or not wrong, wrong)
            origin.wrong_on_host = {form[0]: at_64, form[1]: at_32}.get(host or 0, AMD_CARDS)
            origin.guard = _guard(alternatives)
            origin.account += "" if host is None else f", and {host} in the host pass"
        elif wrong & at_64 and at_64 & LANES[64] and not numbers.get(form[1], 0) & NVIDIA_CARDS:
            account = f"{form[1]} for every AMD card"
            origin = Origin(Kind.VENDOR, name, site, account, is_named, wrong, wrong)
        elif is_named and form == _FORMS[0]:
            lanes = 64 if at_64 else 32
            origin = Origin(Kind.FIXED, name, site, str(lanes), wrong=CARDS & ~LANES[lanes])
        else:
            return None
        return self.intern(origin)


def _guard(alternatives: Sequence[Alternative]) -> Site:
    """The first #if above these definitions that tells AMD's processors apart."""
    found = []
    for one in alternatives:
        branch: Branch | None = one.site.source.branch_at(one.site.line)
        while branch:
            outer = branch.parent.passes if branch.parent else EVERY
            for arm in branch.group:
                if arm.condition and arm.passes & AMD_CARDS not in (0, outer & AMD_CARDS):
                    found.append(Site(one.site.source, arm.line))
            branch = None if found else branch.parent
    return min(found, key=lambda site: site.line, default=alternatives[0].site)

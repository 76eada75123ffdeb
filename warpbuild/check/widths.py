"""Merges the definitions of a name, and tells whether, and how, they make it a warp size."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from .numbers import HARDWARE, Numbers, join, only
from .passes import AMD_CARDS, AMD_HOST, CARDS, EVERY, LANES, NVIDIA_CARDS, OLD_AMD
from .source import Branch, Site
from .values import NOTHING, Kind, Origin, Role, Value, stronger
from .vocabulary import names_bound, names_derived, names_width, speaks_of_warps

__all__ = ["Alternative", "Widths"]

# A width at 32 lanes and at 64, as a count, as a mask of lane numbers, and as a shift.
_FORMS = ((32, 64), (31, 63), (5, 6))
_WIDTH_NUMBERS = frozenset(number for form in _FORMS for number in form)
_SIXTY_FOUR: Numbers = {64: EVERY}
_RADEON = LANES[32] & AMD_CARDS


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
        wrong = AMD_CARDS if kind == Kind.BUILTIN else _RADEON  # AMD's host pass has seen 64
        origin = self.intern(Origin(kind, name, site, wrong_on_host=wrong))
        return Value(HARDWARE, origin, narrow=EVERY, name=name)

    def argument(self, value: Value, site: Site) -> Value:
        """Traces a plain 64 that is given to a template, which may take it for a width."""
        if value.origin or value.numbers != _SIXTY_FOUR:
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
        if len(alternatives) == 1 and _is_plain(only_one := alternatives[0]):
            return replace(only_one.value, name=name, defined=only_one.site)
        side = (AMD_HOST if on_host else AMD_CARDS) | OLD_AMD
        here = [one for one in alternatives if one.passes & side] or alternatives
        first = next((one for one in here if one.passes & LANES[64]), here[0])
        origin, narrow, wide = None, 0, 0
        for one in here:
            origin = stronger(origin, one.value.origin)
        for one in alternatives:
            narrow |= one.value.narrow & one.passes
            wide |= ~one.value.narrow & one.passes
        roles = {one.value.role for one in here} - {Role.NONE}
        numbers = join((one.value.numbers, one.passes) for one in alternatives)
        if origin is None or origin.kind == Kind.FIXED:
            origin = self._recognise(name, numbers, alternatives, on_host) or origin
        elif not origin.is_width and names_width(name) and not names_bound(name):
            origin.is_width = numbers.get(64, 0) & AMD_CARDS != 0
        return replace(
            first.value, numbers=numbers, origin=origin, narrow=narrow & ~wide, name=name,
            role=roles.pop() if len(roles) == 1 else Role.NONE, defined=first.site,
        )  # fmt: skip

    def _recognise(
        self, name: str, numbers: Numbers, alternatives: Sequence[Alternative], on_host: bool
    ) -> Origin | None:
        on_amd = {
            number: cards & AMD_CARDS for number, cards in numbers.items() if cards & AMD_CARDS
        }
        if None in on_amd or (on_host and numbers.get(None, 0) & AMD_HOST):
            return None
        forms = _FORMS if speaks_of_warps(name) else _FORMS[:1]
        form = next((form for form in forms if on_amd and set(on_amd) <= set(form)), None)
        if form is None:
            return self._follows_width(name, numbers, alternatives)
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
            origin = Origin(
                Kind.TARGET, name, site, f"{form[1]} or {form[0]} by processor",
                is_width=is_named or not wrong, wrong=wrong, guard=_guard(alternatives),
                wrong_on_host={form[0]: at_64, form[1]: at_32}.get(host or 0, AMD_CARDS),
            )  # fmt: skip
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

    def _follows_width(
        self, name: str, numbers: Numbers, alternatives: Sequence[Alternative]
    ) -> Origin | None:
        """A count of warps, say, that is spelled out for each width."""
        at_32, at_64 = only(numbers, _RADEON), only(numbers, LANES[64])
        if not (at_32 and at_64 and speaks_of_warps(name)) or at_32 not in (2 * at_64, at_64 / 2):
            return None
        if (host := only(numbers, AMD_HOST)) is None:
            return None
        wrong = AMD_CARDS & ~numbers[host]
        account = f"{at_64} or {at_32} by processor"
        site = alternatives[0].site
        return self.intern(Origin(Kind.TARGET, name, site, account, wrong_on_host=wrong))


def _is_plain(alternative: Alternative) -> bool:
    value = alternative.value
    could_be_width = value.origin or not _WIDTH_NUMBERS.isdisjoint(value.numbers)
    return alternative.passes == EVERY and len(value.numbers) == 1 and not could_be_width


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

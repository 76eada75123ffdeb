"""Ballots, masks and shared arrays that have too little room for the lanes or the warps."""

from __future__ import annotations

from collections.abc import Iterator

from ..facts import Facts, HalvesTaken, LaneShift, MaskUse, Narrowing, SharedIndex
from ..findings import Finding, Rule, line_in
from ..numbers import only
from ..passes import LANES
from ..values import Kind, Role
from ..vocabulary import NARROW_BIT_FUNCTIONS

__all__ = ["narrow_ballots", "narrow_masks", "shared_sizes"]

_MASK = Rule("narrow-lane-mask", "Use a 64-bit mask on AMD, such as `~0ull` or `__activemask()`.")
_SHIFT = Rule("narrow-lane-mask", "Shift a 64-bit value, such as `1ull`.")
_FOR_WARPS = Rule("shared-size", "Size it for the most warps: divide the threads by 32.")
_PAST_WARPS = Rule("shared-size", "Read only in the lanes below the number of warps.")
_FOR_LANES = Rule("shared-size", "Size it for the most lanes: 64.")


def narrow_ballots(facts: Facts) -> Iterator[Finding]:
    halved = {one.name for one in facts.of(HalvesTaken)}
    for cut in facts.of(Narrowing):
        is_a_half = cut.is_explicit or cut.value.narrow or (cut.value.name or None) in halved
        if halved and is_a_half:
            continue  # the upper half is dealt with apart
        fix = "Keep it in `unsigned long long`."
        if (function := cut.into.strip("`")) in NARROW_BIT_FUNCTIONS:
            fix = f"Use `{function}ll`, on a 64-bit mask."
        message = f"{cut.into} has 32 bits, so it drops lanes 32 to 63 of a ballot"
        provenance = cut.value.provenance("a ballot has a bit for each lane")
        yield Rule("narrow-ballot", fix).at(cut.site, cut.cards & LANES[64], message, provenance)


def narrow_masks(facts: Facts) -> Iterator[Finding]:
    for use in facts.of(MaskUse):
        mask = use.mask
        if mask.role is Role.BALLOT:  # reported where it was cut
            continue
        cards = use.cards & LANES[64] & (mask.narrow | mask.numbers.get(0xFFFFFFFF, 0))
        message = f"the mask for {use.user} has 32 bits, so it cannot name lanes 32 to 63"
        yield _MASK.at(use.site, cards, message, mask.provenance("the mask is written here"))
    for shift in facts.of(LaneShift):
        message = "a 32-bit value is shifted by a count of lanes, which may be 32 or more"
        provenance = shift.amount.provenance("the lane's number follows the hardware")
        yield _SHIFT.at(shift.site, shift.cards & LANES[64], message, provenance)


def shared_sizes(facts: Facts) -> Iterator[Finding]:
    by_warp = {(s.array, s.dimension) for s in facts.of(SharedIndex) if s.index.role is Role.WARP}
    for access in facts.of(SharedIndex):
        name, used, size = access.array.name, access.used, access.array.sizes[access.dimension]
        origin = size.origin if size else None
        if size is None or (origin and origin.is_width and origin.kind >= Kind.VENDOR):
            continue
        provenance = size.provenance("the size is written here")
        use = f"{line_in(used.source.path, used.line, access.site.source.path)} indexes it"
        if access.index.role is Role.WARP and size.per_64:
            cause = f"`{name}` has an entry for each warp of 64 lanes"
            message = f"{cause}, but {use} by the hardware's warps"
            yield _FOR_WARPS.at(access.site, access.cards & LANES[32], message, provenance)
        elif access.index.role is Role.LANE and only(size.numbers, LANES[64]) in (32, 33):
            rule, site = _FOR_LANES, access.site
            message = f"`{name}` has room for 32 lanes, but {use} by the hardware's lanes"
            if (access.array, access.dimension) in by_warp:
                rule, site, provenance = _PAST_WARPS, used, (f"`{name}` is declared here", site)
                message = f"`{name}` has an entry for each warp, but every lane of a warp reads one"
            yield rule.at(site, access.cards & LANES[64], message, provenance)

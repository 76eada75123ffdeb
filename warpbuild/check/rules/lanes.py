"""mixed-width: code that counts lanes in two ways at once.

Code that keeps to groups of 32 lanes throughout is right on every card, and so is code that keeps
to the hardware's width.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..facts import AllLanes, Fact, Facts, Shuffle, Split, Stride
from ..findings import Finding, Rule, line_in
from ..numbers import only
from ..passes import CARDS, LANES, NVIDIA_CARDS, RADEON, union
from ..reading.operators import lanes_in
from ..source import Site
from ..values import Kind, Role, Value
from ..vocabulary import names_lane_or_warp

__all__ = ["mixed_widths"]

_USE_WARP_SIZE = (
    "Use `warpSize` throughout; or keep to groups of 32, and give each shuffle that width."
)


def _report(site: Site, cards: int, lanes: int, value: Value, message: str) -> Iterator[Finding]:
    if value.origin and value.origin.kind is Kind.VENDOR:  # reported where it is defined
        return
    if value.origin and value.origin.is_argument and value.origin.site:
        if site != value.origin.site:
            where = line_in(site.source.path, site.line, value.origin.site.source.path)
            message = f"the 64 here is a width for {where}: {message}"
        site, value = value.origin.site, Value()
    for_amd_only = not site.source.passes_at(site.line) & NVIDIA_CARDS
    is_vendors = lanes == 64 and for_amd_only and not value.origin
    rule = Rule("vendor-implies-width" if is_vendors else "mixed-width", _USE_WARP_SIZE)
    provenance = value.provenance(f"a width of {lanes} is written here")
    yield rule.at(site, cards & ~LANES[lanes], message, provenance)


def _is_whole(shuffle: Shuffle) -> bool:
    return shuffle.width is None or lanes_in(shuffle.width, shuffle.cards) == 0


def _cards(facts: Iterable[Fact]) -> int:
    return union(fact.cards for fact in facts)


def mixed_widths(facts: Facts) -> Iterator[Finding]:
    shuffles, splits = facts.of(Shuffle), facts.of(Split)
    ladders = [one for one in shuffles if one.operand.role is Role.LADDER and _is_whole(one)]
    yield from _fixed_ladders(facts, ladders)
    yield from _fixed_splits(facts, ladders)
    yield from _wide_shuffles(shuffles)
    for test in () if any(one.lanes for one in splits) else facts.of(AllLanes):
        message = "a ballot is compared with 64 lanes' votes, which some warps never cast"
        yield from _report(test.site, test.cards, 64, test.votes, message)


def _crosses_halves(shuffles: Sequence[Shuffle]) -> int:
    """The cards on which some step may complete a reduction over 32 lanes."""
    cards = 0
    for one in shuffles:
        steps = one.operand.numbers
        if one.direction and one.operand.role is Role.LADDER:
            cards |= one.cards & (steps.get(64, 0) | steps.get(None, 0))
        elif only(steps, one.cards & LANES[64]) == 32:
            cards |= one.cards
    return cards


def _fixed_ladders(facts: Facts, ladders: list[Shuffle]) -> Iterator[Finding]:
    """A reduction over 32 lanes, in code that takes it for the whole warp's."""
    shuffles, splits = facts.of(Shuffle), facts.of(Split)
    strides = [one for one in facts.of(Stride) if lanes_in(one.step, one.cards) == 0]
    cards = _cards(one for one in splits if not one.lanes) | _cards(strides)
    cards &= ~_cards(one for one in splits if one.lanes == 32 and names_lane_or_warp(one.name))
    cards &= ~_crosses_halves(shuffles)
    for origin in (one.width.origin for one in splits):  # reported where it is defined
        cards &= ~origin.wrong if origin and origin.kind is Kind.TARGET else cards
    message = "these shuffles span 32 lanes, but the code around them works with whole warps"
    for ladder in ladders:
        span = ladder.operand
        if ladder.direction and span.at and lanes_in(span, ladder.cards) == 32:
            yield from _report(span.at, ladder.cards & cards, 32, span, message)
    steps_taken = [one for one in shuffles if one.direction and one.operand.role is Role.NONE]
    by_step = {only(one.operand.numbers, one.cards): one for one in steps_taken if _is_whole(one)}
    if {16, 8, 4} <= by_step.keys() and not by_step[16].operand.origin:
        step = by_step[16]
        yield from _report(step.operand.at or step.site, step.cards & cards, 32, Value(), message)


def _fixed_splits(facts: Facts, ladders: list[Shuffle]) -> Iterator[Finding]:
    """Lanes and warps that are numbered by a fixed width, around whole-warp operations."""
    shuffles, splits = facts.of(Shuffle), facts.of(Split)
    whole = _cards(one for one in ladders if lanes_in(one.operand, one.cards) == 0)
    needs_warp = facts.has_ballot or facts.joins_lanes
    needs_warp |= any(_is_whole(one) and not one.direction for one in shuffles)
    own = [one for one in splits if not one.lanes]
    grouped = [one for one in shuffles if one.width or one.operand.role is Role.LADDER]
    group_sizes = {lanes_in(one.width or one.operand, one.cards) for one in grouped}
    too_wide = _cards(one for one in grouped if lanes_in(one.width or one.operand, one.cards) == 64)
    numbered = {one.is_lane for one in own}
    named = _cards(one for one in own if names_lane_or_warp(one.name))
    for split in (one for one in splits if one.lanes):
        is_named = names_lane_or_warp(split.name)
        is_literal = not (split.width.name or split.width.origin)
        if split.is_lane in numbered:
            continue  # it numbers something else
        if split.lanes in group_sizes:  # a group, which must fit in a warp
            is_relied_on = split.picks_leader if split.is_lane else is_named
            cards = too_wide if split.lanes == 64 and is_relied_on and is_literal else 0
        else:
            cards = whole if is_named or split.picks_leader or (is_literal and not own) else 0
            cards |= named if is_named else 0
            cards |= RADEON if is_named and split.lanes == 64 and needs_warp else 0
        what = "lanes" if split.is_lane else "warps"
        cause = f"{what} are numbered for {split.lanes} lanes"
        message = f"{cause}, but the code works with whole warps"
        yield from _report(split.site, split.cards & cards, split.lanes, split.width, message)
    if not own and not whole:
        yield from _reads_across_groups(shuffles, splits)


def _reads_across_groups(shuffles: Sequence[Shuffle], splits: Sequence[Split]) -> Iterator[Finding]:
    """With no width, a lane's number counts from the start of the warp, and not of its group."""
    reads = [one for one in shuffles if not one.direction and one.width is None]
    cards = CARDS
    groups = [one for one in splits if one.lanes == 32]
    wrong = [one for one in reads if one.operand.is_in_group]
    if not wrong:
        wrong = [one for one in reads if only(one.operand.numbers, one.cards) in range(32)]
        cards = _cards(one for one in groups if one.picks_leader or names_lane_or_warp(one.name))
    width = next((one.width for one in groups if one.width.origin), Value())
    message = "the code works in groups of 32, but this reads a lane of the warp's first group"
    for one in wrong:
        if not one.mask_is_narrow:
            yield from _report(one.site, one.cards & cards, 32, width, message)


def _wide_shuffles(shuffles: Sequence[Shuffle]) -> Iterator[Finding]:
    message = "these shuffles span 64 lanes, which is more than some warps have"
    for one in shuffles:
        span, cards = one.operand, one.cards & RADEON
        is_written_here = span.role is Role.NONE and (span.origin or not span.name)
        if span.role is Role.LADDER and span.at and lanes_in(span, one.cards) == 64:
            yield from _report(span.at, cards, 64, span, message)
        elif one.width and not one.direction and lanes_in(one.width, one.cards) == 64:
            yield from _report(one.site, cards, 64, one.width, message)
        elif one.direction and is_written_here and only(span.numbers, one.cards) == 32:
            yield from _report(span.at or one.site, cards, 64, span, message)

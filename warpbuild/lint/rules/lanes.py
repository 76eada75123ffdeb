"""mixed-width: code that counts lanes in two ways at once.

Code that keeps to groups of 32 lanes throughout is right on every card, and so is code that keeps
to the hardware's width.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..facts import Facts, FixedWidth, Shuffle, Split, Stride
from ..findings import Finding, line_in
from ..numbers import only
from ..passes import CARDS, LANES, NVIDIA_CARDS
from ..reading.operators import lanes_in
from ..source import Site
from ..values import Kind, Role, Value
from ..vocabulary import names_lane_or_warp
from .base import NARROW_CARDS, WIDE_CARDS, finding, source_of

__all__ = ["crosses_halves", "mixed_widths"]

_USE_WARP_SIZE = (
    "Use `warpSize` throughout; or keep to groups of 32, and give each shuffle that width."
)


def _report(site: Site, cards: int, lanes: int, value: Value, message: str) -> Iterator[Finding]:
    if value.origin and value.origin.kind is Kind.VENDOR:  # reported where it is defined
        return
    if value.origin and value.origin.is_argument and value.origin.site:
        if site.source is not value.origin.site.source or site.line != value.origin.site.line:
            where = line_in(site.source.path, site.line, value.origin.site.source.path)
            message = f"the 64 here is a width for {where}: {message}"
        site, value = value.origin.site, Value()
    for_amd_only = not site.source.passes_at(site.line) & NVIDIA_CARDS
    is_vendors = lanes == 64 and for_amd_only and not value.origin
    yield finding(
        "vendor-implies-width" if is_vendors else "mixed-width", site, cards & ~LANES[lanes],
        message, _USE_WARP_SIZE, source_of(value, f"a width of {lanes} is written here"),
    )  # fmt: skip


def _is_whole(shuffle: Shuffle) -> bool:
    return shuffle.width is None or lanes_in(shuffle.width, shuffle.cards) == 0


def _follows_hardware(value: Value, cards: int) -> bool:
    return lanes_in(value, cards) == 0


def _cards(facts: list[Shuffle] | list[Split] | list[Stride]) -> int:
    cards = 0
    for fact in facts:
        cards |= fact.cards
    return cards


def _has_fixed_number(facts: Facts) -> bool:
    """False for code that counts lanes only by the hardware, as most does."""
    if FixedWidth in facts.by_kind or Stride in facts.by_kind:
        return True
    return any(one.lanes for one in facts.of(Split)) or not all(
        one.operand.role is Role.LADDER and _follows_hardware(one.operand, one.cards)
        and _is_whole(one)
        for one in facts.of(Shuffle)
    )  # fmt: skip


def mixed_widths(facts: Facts) -> Iterator[Finding]:
    if not _has_fixed_number(facts):
        return
    shuffles, splits = list(facts.of(Shuffle)), list(facts.of(Split))
    ladders = [one for one in shuffles if one.operand.role is Role.LADDER and _is_whole(one)]
    yield from _fixed_ladders(facts, shuffles, ladders, splits)
    yield from _grouped_ladders(shuffles, splits)
    yield from _lane_loops(facts, shuffles, splits)
    yield from _fixed_splits(facts, shuffles, ladders, splits)
    yield from _wide_shuffles(shuffles)
    yield from _strides(facts)
    yield from _fixed_numbers(facts, shuffles, splits)


def _fixed_numbers(facts: Facts, shuffles: list[Shuffle], splits: list[Split]) -> Iterator[Finding]:
    """Numbers that stand for the width, in code that otherwise keeps to the hardware's."""
    uses = list(facts.of(FixedWidth))
    for one in shuffles:
        lanes = lanes_in(one.operand, one.cards, (31, 63))
        if lanes and not one.direction and _is_whole(one):
            uses.append(FixedWidth(one.site, one.cards, "last", lanes, one.operand))
    if not uses or any(one.lanes for one in splits):
        return
    spans = (one for one in shuffles if one.operand.role is Role.LADDER)
    cards = {
        "start": CARDS,
        "all": CARDS,
        "count": _cards([one for one in splits if not one.is_lane]),
        "last": _cards([one for one in spans if _follows_hardware(one.operand, one.cards)]),
    }
    if len({one.lanes for one in uses if one.use == "last"}) > 1:  # it allows for both
        cards["last"] = 0
    messages = {
        "start": "each warp gets {} places, but its lanes are the hardware's",
        "all": "a ballot is compared with {} lanes' votes, which some warps never cast",
        "count": "warps are counted for {} lanes, but numbered by the hardware's",
        "last": "this takes the last lane of {} for the last of a whole warp",
    }
    for use in uses:
        wrong = use.cards & cards[use.use]
        if use.use == "start":  # more places than lanes is only padding
            wrong &= WIDE_CARDS
        yield from _report(
            use.site, wrong, use.lanes, use.value, messages[use.use].format(use.lanes)
        )


def crosses_halves(shuffles: Sequence[Shuffle]) -> int:
    """The cards on which some step may complete a reduction over 32 lanes."""
    cards = 0
    for one in shuffles:
        steps = one.operand.numbers
        if one.direction and one.operand.role is Role.LADDER:
            cards |= one.cards & (steps.get(64, 0) | steps.get(None, 0))
        elif only(steps, one.cards & WIDE_CARDS) == 32:
            cards |= one.cards
    return cards


def _grouped_ladders(shuffles: list[Shuffle], splits: list[Split]) -> Iterator[Finding]:
    """Shuffles that are given a width of 32, where the result is to be the whole warp's."""
    leaders = _cards([one for one in splits if not one.lanes and one.picks_leader])
    leaders &= ~_cards([one for one in splits if one.lanes]) & ~crosses_halves(shuffles)
    for one in (one for one in shuffles if one.operand.role is Role.LADDER and one.direction):
        if one.width and lanes_in(one.width, one.cards) == 32:
            span = lanes_in(one.operand, one.cards)
            if span == 0:
                message = "these shuffles go through a whole warp, but are given a width of 32"
                yield from _report(one.site, one.cards, 32, one.width, message)
            elif span == 32:
                message = "these shuffles span 32 lanes, but one lane speaks for a whole warp"
                yield from _report(one.site, one.cards & leaders, 32, one.width, message)


def _lane_loops(facts: Facts, shuffles: list[Shuffle], splits: list[Split]) -> Iterator[Finding]:
    """Loops that read each lane in turn, up to a fixed width."""
    for one in shuffles:
        lane = one.operand
        if lane.role is Role.EACH_LANE and lane.at and not one.direction and _is_whole(one):
            if lane.lanes == 32:  # with no other sign, the block may have only 32 threads
                cards = CARDS if facts.has_ballot else _cards(splits)
            else:  # a ballot can tell it which lanes there are
                cards = 0 if facts.has_ballot else NARROW_CARDS
            message = f"this loop reads {lane.lanes} lanes, but the shuffle spans a whole warp"
            if not one.mask_is_narrow:
                yield from _report(lane.at, one.cards & cards, lane.lanes, lane, message)


def _fixed_ladders(
    facts: Facts, shuffles: list[Shuffle], ladders: list[Shuffle], splits: list[Split]
) -> Iterator[Finding]:
    """A reduction over 32 lanes, in code that takes it for the whole warp's."""
    strides = [one for one in facts.of(Stride) if _follows_hardware(one.step, one.cards)]
    cards = _cards([one for one in splits if not one.lanes]) | _cards(strides)
    cards &= ~_cards([one for one in splits if one.lanes == 32 and names_lane_or_warp(one.name)])
    cards &= ~crosses_halves(shuffles)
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


def _fixed_splits(
    facts: Facts, shuffles: list[Shuffle], ladders: list[Shuffle], splits: list[Split]
) -> Iterator[Finding]:
    """Lanes and warps that are numbered by a fixed width, around whole-warp operations."""
    whole = _cards([one for one in ladders if _follows_hardware(one.operand, one.cards)])
    reads_lanes = any(_is_whole(one) and not one.direction for one in shuffles)
    own = [one for one in splits if not one.lanes]
    grouped = [one for one in shuffles if one.width or one.operand.role is Role.LADDER]
    group_sizes = {lanes_in(one.width or one.operand, one.cards) for one in grouped}
    numbered = {one.is_lane for one in own}
    named = _cards([one for one in own if names_lane_or_warp(one.name)])
    for split in (one for one in splits if one.lanes):
        if split.selects_votes:
            message = f"lanes are numbered for {split.lanes} lanes, but pick from a whole ballot"
            yield from _report(split.site, split.selects_votes, split.lanes, split.width, message)
        if split.lanes in group_sizes or split.is_lane in numbered:
            continue  # it numbers a group, or something else
        is_named = names_lane_or_warp(split.name)
        cards = whole | named if is_named else whole if split.picks_leader else 0
        if (
            is_named
            and split.lanes == 64
            and (facts.has_ballot or facts.joins_lanes or reads_lanes)
        ):
            cards |= NARROW_CARDS
        what = "lanes" if split.is_lane else "warps"
        message = (
            f"{what} are numbered for {split.lanes} lanes, but the code works with whole warps"
        )
        yield from _report(split.site, split.cards & cards, split.lanes, split.width, message)
    if not own and not whole:
        yield from _reads_across_groups(shuffles, splits)


def _reads_across_groups(shuffles: list[Shuffle], splits: list[Split]) -> Iterator[Finding]:
    """With no width, a lane's number counts from the start of the warp, and not of its group."""
    reads = [one for one in shuffles if not one.direction and one.width is None]
    cards = CARDS
    wrong = [
        one for one in reads if one.operand.role is Role.GROUP_LANE and one.operand.lanes == 32
    ]
    if not wrong:
        wrong = [one for one in reads if only(one.operand.numbers, one.cards) in (0, 31)]
        cards = _cards([one for one in splits if one.lanes == 32 and names_lane_or_warp(one.name)])
    message = "the code works in groups of 32, but this reads a lane of the warp's first group"
    for one in wrong:
        if not one.mask_is_narrow:
            yield from _report(one.site, one.cards & cards, 32, Value(), message)


def _wide_shuffles(shuffles: list[Shuffle]) -> Iterator[Finding]:
    message = "these shuffles span 64 lanes, which is more than some warps have"
    for one in shuffles:
        span, cards = one.operand, one.cards & NARROW_CARDS
        is_written_here = span.role is Role.NONE and (span.origin or not span.name)
        if span.role is Role.LADDER and span.at and lanes_in(span, one.cards) == 64:
            yield from _report(span.at, cards, 64, span, message)
        elif one.width and not one.direction and lanes_in(one.width, one.cards) == 64:
            yield from _report(one.site, cards, 64, one.width, message)
        elif one.direction and is_written_here and only(span.numbers, one.cards) == 32:
            yield from _report(span.at or one.site, cards, 64, span, message)


def _strides(facts: Facts) -> Iterator[Finding]:
    for stride in facts.of(Stride):
        start, step = stride.start, lanes_in(stride.step, stride.cards)
        if start.role is Role.LANE and step:
            message = f"each lane of a whole warp starts this loop, but it steps by {step}"
            yield from _report(stride.site, stride.cards, step, stride.step, message)
        elif (
            start.role is Role.GROUP_LANE
            and step == 0
            and start.at
            and not _is_vendors(facts, start)
        ):
            message = (
                f"lanes are numbered for {start.lanes} lanes, but a loop steps by a whole warp"
            )
            yield from _report(start.at, stride.cards, start.lanes, Value(), message)


def _is_vendors(facts: Facts, lane: Value) -> bool:
    split = facts.split_behind(lane)
    return bool(split and split.width.origin and split.width.origin.kind is Kind.VENDOR)

"""mixed-width: code that counts lanes in two ways at once.

Code that keeps to groups of 32 lanes throughout is right on every card, and so is code that keeps
to the hardware's width.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..facts import (
    Fact,
    Facts,
    FixedWidth,
    HalvesTaken,
    Oversized,
    Shuffle,
    Split,
    Stride,
    Turn,
    VoteCount,
)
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


def _report(
    site: Site, cards: int, lanes: int, value: Value, message: str, fix: str = _USE_WARP_SIZE
) -> Iterator[Finding]:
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
        message, fix, source_of(value, f"a width of {lanes} is written here"),
    )  # fmt: skip


def _is_whole(shuffle: Shuffle) -> bool:
    return shuffle.width is None or lanes_in(shuffle.width, shuffle.cards) == 0


def _follows_hardware(value: Value, cards: int) -> bool:
    return lanes_in(value, cards) == 0


def _cards(facts: Iterable[Fact]) -> int:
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
    for block in facts.of(Oversized):
        yield finding(
            "mixed-width", block.site, block.cards & WIDE_CARDS,
            "this block has more than 1024 threads where a warp has 64 lanes",
            "Choose the number of threads, and divide it by the warp size.",
            source_of(block.width, ""),
        )  # fmt: skip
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
    yield from _turns(facts, splits)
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
        "lockstep": CARDS,
        "count": _cards([one for one in splits if not one.is_lane]),
        "last": _cards([one for one in spans if _follows_hardware(one.operand, one.cards)]),
    }
    last_lanes = {one.lanes for one in uses if one.use == "last"}
    if len(last_lanes) > 1:  # it allows for both
        cards["last"] = 0
    elif last_lanes == {64} and splits:
        cards["last"] = CARDS
    messages = {
        "start": "each warp gets {} places, but its lanes are the hardware's",
        "all": "a ballot is compared with {} lanes' votes, which some warps never cast",
        "lockstep": "no barrier follows this step, so it takes {} threads to be one warp",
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
        is_fixed = lane.role is Role.EACH_LANE and lane.lanes
        if is_fixed and lane.at and not one.direction and _is_whole(one):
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
    needs_warp = facts.has_ballot or facts.joins_lanes
    needs_warp |= any(_is_whole(one) and not one.direction for one in shuffles)
    counted = 0 if facts.of(HalvesTaken) else _cards(facts.of(VoteCount))
    own = [one for one in splits if not one.lanes]
    grouped = [one for one in shuffles if one.width or one.operand.role is Role.LADDER]
    group_sizes = {lanes_in(one.width or one.operand, one.cards) for one in grouped}
    too_wide = _cards(one for one in grouped if lanes_in(one.width or one.operand, one.cards) == 64)
    numbered = {one.is_lane for one in own}
    named = _cards([one for one in own if names_lane_or_warp(one.name)])
    for split in (one for one in splits if one.lanes):
        if split.selects_votes:
            message = f"lanes are numbered for {split.lanes} lanes, but pick from a whole ballot"
            yield from _report(split.site, split.selects_votes, split.lanes, split.width, message)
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
            cards |= counted if split.picks_leader and not own else 0
            cards |= NARROW_CARDS if is_named and split.lanes == 64 and needs_warp else 0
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
    groups = [one for one in splits if one.lanes == 32 and "half" not in one.name.lower()]
    wrong = [one for one in reads if one.operand.is_in_group]
    if not wrong:
        wrong = [one for one in reads if _is_low(one)]
        cards = _cards(one for one in groups if one.picks_leader or names_lane_or_warp(one.name))
    width = next((one.width for one in groups if one.width.origin), Value())
    message = "the code works in groups of 32, but this reads a lane of the warp's first group"
    for one in wrong:
        if not one.mask_is_narrow:
            yield from _report(one.site, one.cards & cards, 32, width, message)


def _is_low(read: Shuffle) -> bool:
    return read.operand.role is Role.COUNTER or only(read.operand.numbers, read.cards) in range(32)


def _turns(facts: Facts, splits: list[Split]) -> Iterator[Finding]:
    """Two groups of 32 share a wide warp, so one cannot go on while the other waits."""
    turns = facts.of(Turn)
    cards = _cards(one for one in turns if one.waits) & _cards(t for t in turns if not t.waits)
    message = "groups of 32 signal and wait as if each were a warp, so two in one warp can hang"
    fix = "Give each group a whole warp: use `warpSize` here, and the device's in the launch."
    for split in (one for one in splits if cards and one.lanes == 32):
        if split.picks_leader or names_lane_or_warp(split.name):
            yield from _report(split.site, split.cards & cards, 32, split.width, message, fix)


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

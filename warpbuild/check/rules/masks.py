"""Sets of lanes that have only 32 bits."""

from __future__ import annotations

from collections.abc import Iterator

from ..facts import Facts, HalvesTaken, LaneShift, MaskUse, Narrowing, Shuffle
from ..findings import Finding
from ..values import Role, Value
from ..vocabulary import NARROW_BIT_FUNCTIONS
from .base import WIDE_CARDS, finding, source_of

__all__ = ["narrow_ballots", "narrow_masks"]


def narrow_ballots(facts: Facts) -> Iterator[Finding]:
    halved = {one.name for one in facts.of(HalvesTaken)}
    for cut in facts.of(Narrowing):
        is_a_half = cut.is_explicit or cut.value.narrow or (cut.value.name or None) in halved
        if halved and is_a_half:
            continue  # the upper half is dealt with apart
        wide = NARROW_BIT_FUNCTIONS.get(cut.into.strip("`"))
        yield finding(
            "narrow-ballot", cut.site, cut.cards & WIDE_CARDS,
            f"{cut.into} has 32 bits, so it drops lanes 32 to 63 of a ballot",
            f"Use `{wide}`, on a 64-bit mask." if wide else "Keep it in `unsigned long long`.",
            source_of(cut.value, "a ballot has a bit for each lane"),
        )  # fmt: skip


def _reads_whole_warp(facts: Facts, counter: Value) -> bool:
    reads = (one for one in facts.of(Shuffle) if one.width is None and not one.mask_is_narrow)
    return facts.has_ballot and any(one.operand.at == counter.at for one in reads)


def narrow_masks(facts: Facts) -> Iterator[Finding]:
    for use in facts.of(MaskUse):
        mask = use.mask
        if mask.role is Role.BALLOT:  # reported where it was cut
            continue
        cards = mask.narrow | mask.numbers.get(0xFFFFFFFF, 0)
        yield finding(
            "narrow-lane-mask", use.site, use.cards & cards & WIDE_CARDS,
            f"the mask for {use.user} has 32 bits, so it cannot name lanes 32 to 63",
            "Use a 64-bit mask on AMD, such as `~0ull` or `__activemask()`.",
            source_of(mask, "the mask is written here"),
        )  # fmt: skip
    for shift in facts.of(LaneShift):
        is_group = shift.amount.role is Role.EACH_LANE and shift.amount.lanes == 32
        if is_group and not _reads_whole_warp(facts, shift.amount):
            continue
        yield finding(
            "narrow-lane-mask", shift.site, shift.cards & WIDE_CARDS,
            "a 32-bit value is shifted by a count of lanes, which may be 32 or more",
            "Shift a 64-bit value, such as `1ull`.",
            source_of(shift.amount, "the lane's number follows the hardware"),
        )  # fmt: skip

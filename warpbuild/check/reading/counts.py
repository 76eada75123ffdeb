"""Counts of warps and of a block's threads, which hold for only one width."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from msgspec.structs import replace

from ..facts import FixedWidth, Oversized
from ..grammar import Node
from ..numbers import combine, only
from ..passes import CARDS, LANES
from ..values import Kind, Origin, Value
from ..vocabulary import names_bound
from .frame import Frame

__all__ = ["counted_on_host", "names_warp_count", "note_block", "note_warp_count"]

_COUNTS_WARPS = re.compile(r"(?:warp|wave)(?:s(?!ize|z)|_?num|_?count)", re.IGNORECASE)
_LANES_PER_WARP = "threads per warp"
_MOST_THREADS = 1024


def names_warp_count(name: str) -> bool:
    return bool(_COUNTS_WARPS.search(name)) and not names_bound(name)


def note_warp_count(frame: Frame, node: Node, count: Value) -> None:
    """It limits lanes, or is a warp's step, so it must be exact and no mere upper bound."""
    if count.divisor and count.defined and names_warp_count(count.name):
        cards = frame.where(node)[1]
        frame.facts.add(FixedWidth(count.defined, cards, "count", count.divisor, count))


def counted_on_host(frame: Frame, node: Node, value: Value, lanes: int) -> Value:
    """Traces a plain 32 or 64 that turns threads into warps, or back, as far as a launch."""
    site = frame.code.site(node)
    origin = Origin(Kind.FIXED, _LANES_PER_WARP, site, str(lanes), wrong=CARDS & ~LANES[lanes])
    return replace(value, origin=frame.context.widths.intern(origin), at=site)


def note_block(frame: Frame, node: Node, extents: Sequence[Value]) -> None:
    """A block of so many warps may be more than a card allows, if they are wide."""
    width = next((one for one in extents if one.origin and one.origin.kind >= Kind.QUERY), None)
    if width:
        threads = functools.reduce(
            functools.partial(combine, "*"), (one.numbers for one in extents)
        )
        if only(threads, LANES[64]) in range(_MOST_THREADS + 1, 4 * _MOST_THREADS + 1) and any(
            number and number <= _MOST_THREADS for number in threads
        ):
            frame.facts.add(Oversized(*frame.where(node), width))

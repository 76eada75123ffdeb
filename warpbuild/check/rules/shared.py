"""shared-size: an array with too few entries for each warp, or for each lane."""

from __future__ import annotations

from collections.abc import Iterator

from ..facts import Facts, SharedIndex
from ..findings import Finding, line_in
from ..numbers import only
from ..passes import LANES
from ..values import Kind, Role, Value
from ..vocabulary import speaks_of_warps
from .base import WIDE_CARDS, finding, source_of

__all__ = ["shared_sizes"]


def shared_sizes(facts: Facts, launched_with: int | None) -> Iterator[Finding]:
    """`launched_with` is the most threads that a launch is known to give this function."""
    accesses = list(facts.of(SharedIndex))
    by_warp = {(one.array, one.dimension) for one in accesses if one.index.role is Role.WARP}
    for access in accesses:
        name, size = access.array.name, access.array.sizes[access.dimension]
        if size is None:
            continue
        is_open = access.index.role is Role.LANE and not access.is_bounded
        if is_open and (access.array, access.dimension) in by_warp:
            yield from _past_the_warps(access, size)
            continue
        if size.origin and size.origin.is_width and size.origin.kind >= Kind.VENDOR:
            continue
        if access.index.role is Role.WARP:
            cards = access.cards & LANES[32]
            entries = only(size.numbers, cards)
            bound = facts.most_threads
            threads = launched_with or (only(bound.numbers, cards) if bound else None)
            counts_others = size.name and size.divisor != 64 and not speaks_of_warps(size.name)
            if entries and threads and not counts_others:
                is_short = threads // 64 <= entries < threads // 32
            else:
                is_short = size.divisor == 64
            if is_short:
                yield finding(
                    "shared-size", access.site, cards,
                    f"`{name}` has an entry for each warp of 64 lanes, but "
                    f"{_use(access)} indexes it by the hardware's warps",
                    "Size it for the most warps: divide the threads by 32.",
                    source_of(size, "the size is written here"),
                )  # fmt: skip
        elif is_open:
            cards = access.cards & WIDE_CARDS
            if only(size.numbers, cards) in (32, 33):
                yield finding(
                    "shared-size", access.site, cards,
                    f"`{name}` has room for 32 lanes, but {_use(access)} indexes "
                    "it by the hardware's lanes", "Size it for the most lanes: 64.",
                    source_of(size, "the size is written here"),
                )  # fmt: skip


def _past_the_warps(access: SharedIndex, size: Value) -> Iterator[Finding]:
    """With 32 lanes, a block may have a warp for each lane. With 64 it never does."""
    cards, name = access.cards & WIDE_CARDS, access.array.name
    if (entries := only(size.numbers, cards)) not in (16, 32):
        return
    if access.is_written:
        yield finding(
            "shared-size", access.site, cards,
            f"`{name}` has {entries} entries, but {_use(access)} writes one in every lane",
            "Size it for the most lanes: 64.", source_of(size, "the size is written here"),
        )  # fmt: skip
    else:
        yield finding(
            "shared-size", access.used, cards,
            f"`{name}` has an entry for each warp, but every lane of a warp reads one",
            "Read only in the lanes below the number of warps.",
            (f"`{name}` has {entries} entries", access.site),
        )  # fmt: skip


def _use(access: SharedIndex) -> str:
    used = access.used
    return line_in(used.source.path, used.line, access.site.source.path)

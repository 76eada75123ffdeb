"""Host code, which is compiled once and must serve every card."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..facts import Cached, Facts, HostUse, Launch, Shuffle, Split, Stride
from ..findings import Finding, Rule
from ..numbers import only
from ..outline import Definition
from ..passes import AMD_CARDS, LANES, WAVEFRONT_MACROS, union
from ..reading.operators import lanes_in
from ..source import Site
from ..values import Kind, Role

__all__ = ["Launched", "cached_widths", "host_constants", "launch_rule", "launches"]

_GEOMETRY = re.compile(r"<<<|launch|dim3|grid|block|thread|warps|waves|smem|shared", re.IGNORECASE)
_HOST = Rule(
    "host-warp-constant",
    "Ask the device at run time: hipDeviceAttributeWarpSize, cudaDevAttrWarpSize, or "
    "at::cuda::warp_size() in PyTorch.",
)
_CACHE = Rule("device-zero-cache", "Ask on each call, or keep a value for each device.")


class Launched(NamedTuple):
    """The first extent of a template's block, where it is known when building."""

    threads: int
    rule: Site | None  # if it is written as a plain number


def host_constants(facts: Facts) -> Iterator[Finding]:
    # A macro's use comes after that of what it stands for, and says more.
    for use in sorted(facts.of(HostUse), key=lambda use: use.origin.site is None):
        origin = use.origin
        if origin.counts_lanes and use.name not in WAVEFRONT_MACROS:
            if origin.kind is Kind.VENDOR and not _shapes_launch(use):
                continue  # its definition is the finding
            message = (
                f"host code uses `{use.name}`, but is compiled once for cards of both warp sizes"
            )
            yield _HOST.at(use.site, use.cards & origin.wrong_on_host, message, origin.provenance)


def _shapes_launch(use: HostUse) -> bool:
    """Host and device agree on a vendor's 64, so a buffer or an index made with it still fits."""
    source = use.site.source
    start = source.lines.starts[use.site.line - 1]
    above = re.split("[;{}]", source.code[max(0, start - 400) : start])[-1]
    statement = above + source.raw[start : start + 400].partition("\n")[0].partition("//")[0]
    return bool(_GEOMETRY.search(statement.replace(use.name.removesuffix("()"), "")))


def _cards_that_break(kernel: Definition, facts: Facts, block: int | None) -> int:
    """Where a kernel that takes a row of its block for one warp is launched with another width."""
    if block not in (32, 64):
        return 0
    spans = [(one.step, one.cards) for one in facts.of(Stride) if one.start.role is Role.THREAD]
    has_rows = "threadIdx.y" in kernel.code.of(kernel.node)
    shares_warp = block == 32 and has_rows  # with the next row, whatever else the kernel does
    if not facts.of(Split) and (shares_warp or "__shared__" not in kernel.words):
        spans += [(s.operand, s.cards) for s in facts.of(Shuffle) if s.operand.role is Role.LADDER]
    broken = 0
    for span, cards in spans:
        if span.origin and span.origin.is_hardware and lanes_in(span, cards) == 0:
            broken |= cards
    return broken & ~LANES[block]


def launches(facts: Facts, facts_of: Callable[[Definition], Facts]) -> Iterator[Finding]:
    for launch in (one for one in facts.of(Launch) if len(one.kernels) == 1):
        kernel, block = launch.kernels[0], launch.block
        is_fixed = block.origin is None or block.origin.kind is Kind.FIXED
        lanes = only(block.numbers, launch.cards) if is_fixed else None
        if cards := _cards_that_break(kernel, facts_of(kernel), lanes) & launch.cards:
            message = f"`{kernel.name}` takes its block to be one warp wide, but it is {lanes} wide"
            provenance = block.provenance(f"the number {lanes}")
            yield _HOST.at(block.at or launch.site, cards, message, provenance)
        splits = [s for s in facts_of(kernel).of(Split) if not s.lanes and not s.is_lane]
        cards = union(s.cards for s in splits if s.width.origin and s.width.origin.is_hardware)
        for value, adapts in ((launch.grid, "gridDim"), (block, "blockDim")):
            if (
                (origin := value.origin)
                and origin.kind is Kind.FIXED
                and adapts not in kernel.words
            ):
                cause = f"the launch counts warps of {origin.account} lanes"
                message = f"{cause}, but `{kernel.name}` counts the hardware's"
                wrong = launch.cards & cards & origin.wrong
                yield _HOST.at(value.at or launch.site, wrong, message, origin.provenance)


def launch_rule(kernel: Definition, facts: Facts, launched: Launched) -> Iterator[Finding]:
    lanes, cards = launched.threads, _cards_that_break(kernel, facts, launched.threads)
    if launched.rule:
        message = f"the body takes its block to be one warp wide, but it is {lanes} wide"
        yield _HOST.at(launched.rule, cards, message, (f"the number {lanes}", None))


def cached_widths(facts: Facts) -> Iterator[Finding]:
    where = "on a machine with cards of both warp sizes"
    for cached in facts.of(Cached):
        words = cached.site.source.words
        if "main" in words and words.isdisjoint(("hipSetDevice", "cudaSetDevice")):
            continue  # a whole program, which keeps to one device
        message = f"`{cached.name}` keeps one device's warp size for all, which is wrong {where}"
        yield _CACHE.at(cached.site, cached.cards & AMD_CARDS, message, cached.origin.provenance)

"""Host code, which is compiled once and must serve every card."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ..facts import (
    Cached,
    DeviceZero,
    Facts,
    HalvesTaken,
    HostUse,
    Launch,
    SharedIndex,
    Shuffle,
    Split,
    Stride,
    VoteCount,
)
from ..findings import Finding
from ..grammar import WORD
from ..macros import Macros
from ..numbers import only
from ..outline import Definition
from ..passes import AMD_CARDS, AMD_HOST, CARDS, EVERY, LANES, WAVEFRONT_MACROS
from ..reading.operators import lanes_in
from ..source import Site, Source
from ..values import Kind, Role
from ..vocabulary import LIBRARY_WIDTHS
from .base import NARROW_CARDS, WIDE_CARDS, finding, source_of, trace
from .lanes import crosses_halves

__all__ = [
    "cached_widths",
    "cards_that_break",
    "host_constants",
    "launches",
    "launches_in_conditions",
]

_LAUNCH = re.compile("<<<|LaunchKernel")
_GEOMETRY = re.compile(r"<<<|launch|dim3|grid|block|thread|warps|waves|smem|shared", re.IGNORECASE)
_ASK = (
    "Ask the device at run time: hipDeviceAttributeWarpSize, cudaDevAttrWarpSize, or "
    "at::cuda::warp_size() in PyTorch."
)


def host_constants(facts: Facts) -> Iterator[Finding]:
    # A macro's use comes after that of what it stands for, and says more.
    for use in sorted(facts.of(HostUse), key=lambda use: use.origin.site is None):
        origin = use.origin
        if origin.is_width and not origin.is_only_a_group and use.name not in WAVEFRONT_MACROS:
            if origin.kind is Kind.VENDOR and (origin.is_local or not _shapes_launch(use)):
                continue  # its definition is the finding
            yield finding(
                "host-warp-constant", use.site, use.cards & origin.wrong_on_host,
                f"host code uses `{use.name}`, but is compiled once for cards of both warp sizes",
                _ASK, trace(origin),
            )  # fmt: skip


def _shapes_launch(use: HostUse) -> bool:
    """Host and device agree on a vendor's 64, so a buffer or an index made with it still fits."""
    source = use.site.source
    start = source.lines.starts[use.site.line - 1]
    above = re.split("[;{}]", source.code[max(0, start - 400) : start])[-1]
    statement = above + source.raw[start : start + 400].partition("\n")[0].partition("//")[0]
    return bool(_GEOMETRY.search(statement.replace(use.name.removesuffix("()"), "")))


def cards_that_break(kernel: Definition, facts: Facts, block: int | None) -> int:
    """Where a kernel that takes a row of its block for one warp is launched with another width."""
    if block not in (32, 64):
        return 0
    cards = 0
    for stride in facts.of(Stride):
        if (
            stride.start.role is Role.THREAD
            and stride.step.origin
            and stride.step.origin.is_hardware
        ):
            cards |= stride.cards if lanes_in(stride.step, stride.cards) == 0 else 0
    has_rows = "threadIdx.y" in kernel.code.of(kernel.node)
    shares_warp = block == 32 and has_rows  # with the next row, whatever else the kernel does
    if not any(facts.of(Split)) and (shares_warp or "__shared__" not in kernel.words):
        for shuffle in facts.of(Shuffle):
            span = shuffle.operand
            is_ladder = span.role is Role.LADDER and span.origin and span.origin.is_hardware
            if is_ladder and lanes_in(span, shuffle.cards) == 0:
                cards |= shuffle.cards
        if block == 64 or has_rows:  # else it is half a warp
            cards |= _spans_warp(facts)
    return cards & ~LANES[block]


def _spans_warp(facts: Facts) -> int:
    """The cards on which a kernel counts a whole warp's votes, or reads its first lane."""
    cards = 0
    for count in () if facts.of(HalvesTaken) else facts.of(VoteCount):
        cards |= count.cards
    for one in facts.of(Shuffle):
        if not (one.direction or one.width or one.mask_is_narrow) and 0 in one.operand.numbers:
            cards |= one.cards
    return cards


def launches(facts: Facts, facts_of: Callable[[Definition], Facts]) -> Iterator[Finding]:
    for launch in facts.of(Launch):
        if len(launch.kernels) != 1:
            continue
        kernel, block = launch.kernels[0], launch.block
        inside = facts_of(kernel)
        is_fixed = block.origin is None or block.origin.kind is Kind.FIXED
        lanes = only(block.numbers, launch.cards) if is_fixed else None
        if cards := cards_that_break(kernel, inside, lanes) & launch.cards:
            yield finding(
                "host-warp-constant", block.at or launch.site, cards,
                f"`{kernel.name}` takes its block to be one warp wide, but it is {lanes} wide",
                _ASK, source_of(block, f"the number {lanes}"),
            )  # fmt: skip
        if block.origin and block.origin.kind >= Kind.QUERY and lanes_in(block, launch.cards) == 0:
            yield from _for_32_lanes(launch, inside)
        counts_warps = [s for s in inside.of(Split) if not s.lanes and not s.is_lane]
        counts_warps = [s for s in counts_warps if s.width.origin and s.width.origin.is_hardware]
        for value, adapts in ((launch.grid, "gridDim"), (block, "blockDim")):
            origin = value.origin
            if origin and origin.kind is Kind.FIXED and counts_warps and adapts not in kernel.words:
                cards = launch.cards & counts_warps[0].cards & origin.wrong
                yield finding(
                    "host-warp-constant", value.at or launch.site, cards,
                    f"the launch counts warps of {origin.account} lanes, but `{kernel.name}` "
                    "counts the hardware's", _ASK, trace(origin),
                )  # fmt: skip
        by_warp = (one for one in inside.of(SharedIndex) if one.index.role is Role.WARP)
        is_reported = launch.shared.origin and launch.shared.origin.kind >= Kind.VENDOR
        if (
            launch.shared.divisor == 64
            and not is_reported
            and any(not s.array.sizes[0] for s in by_warp)
        ):
            yield finding(
                "shared-size", launch.site, launch.cards & NARROW_CARDS,
                f"the launch has shared memory for warps of 64 lanes, but `{kernel.name}` indexes "
                "it by the hardware's", "Divide by 32, or by the device's warp size.",
                source_of(launch.shared, "the number 64"),
            )  # fmt: skip


def _for_32_lanes(launch: Launch, kernel: Facts) -> Iterator[Finding]:
    """The block is one hardware warp wide, so a kernel that never splits it must cover it all."""
    if any(kernel.of(Split)) or "__shared__" in launch.kernels[0].words:
        return
    shuffles = kernel.of(Shuffle)
    spans = [
        (one.operand, one.cards & ~crosses_halves(shuffles))
        for one in shuffles
        if one.direction and one.operand.role is Role.LADDER and one.width is None
    ]
    spans += [(one.step, one.cards) for one in kernel.of(Stride) if one.start.role is Role.THREAD]
    for span, cards in spans:
        if lanes_in(span, cards) == 32:
            yield finding(
                "mixed-width", launch.site, launch.cards & cards & WIDE_CARDS,
                f"the block is one whole warp wide, but `{launch.kernels[0].name}` works with 32",
                "Use `warpSize` in the kernel, or launch 32 threads.",
                trace(span.origin) if span.origin else ("the kernel has the number 32", span.at),
            )  # fmt: skip


def launches_in_conditions(source: Source, macros: Macros) -> Iterator[Finding]:
    """An #if on a device's width chooses a launch, but only the host pass keeps launches."""
    for group in source.groups:
        if not _LAUNCH.search(source.code, group[0].start, group[-1].end):
            continue
        for arm in group:
            at, outer = Site(source, arm.line), arm.parent.passes if arm.parent else EVERY
            cards = AMD_CARDS & (~arm.passes if arm.passes & AMD_HOST else arm.passes) & outer
            for word in WORD.findall(arm.condition) if cards and outer & AMD_HOST else ():
                lanes = macros.condition(word, at)
                follows = (only(lanes, NARROW_CARDS), only(lanes, WIDE_CARDS)) == (32, 64)
                defined = next((macro.site for macro, _ in macros.visible(word, at)), None)
                is_library = word in LIBRARY_WIDTHS and word not in WAVEFRONT_MACROS
                if follows and (is_library or (defined and only(lanes, AMD_HOST))):
                    yield finding(
                        "host-warp-constant", at, cards,
                        f"`{word}` chooses a launch, but host code is compiled once for cards of "
                        "both warp sizes", _ASK, (f"`{word}` is 64 or 32 by processor", defined),
                    )  # fmt: skip


def cached_widths(facts: Facts) -> Iterator[Finding]:
    where = "on a machine with cards of both warp sizes"
    for cached in facts.of(Cached):
        words = cached.site.source.words
        if "main" in words and words.isdisjoint(("hipSetDevice", "cudaSetDevice")):
            continue  # a whole program, which keeps to one device
        yield finding(
            "device-zero-cache", cached.site, cached.cards & AMD_CARDS,
            f"`{cached.name}` keeps one device's warp size for all, which is wrong {where}",
            "Ask on each call, or keep a value for each device.", trace(cached.origin),
        )  # fmt: skip
    for zero in (one for one in facts.of(DeviceZero) if one.is_for_another):
        yield finding(
            "device-zero-cache", zero.site, zero.cards & AMD_CARDS & CARDS,
            f"the warp size is asked of device 0 but used for another, which is wrong {where}",
            "Ask the device that will run the kernel.", ("the device number 0", None),
        )  # fmt: skip

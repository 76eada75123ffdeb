"""Host code, which is compiled once and must serve every card."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..facts import Cached, DeviceZero, Facts, HostUse, Launch, SharedIndex, Shuffle, Split, Stride
from ..findings import Finding
from ..numbers import only
from ..outline import Definition
from ..passes import AMD_CARDS, CARDS, LANES, WAVEFRONT_MACROS
from ..reading.operators import lanes_in
from ..values import Kind, Role
from .base import NARROW_CARDS, finding, source_of, trace

__all__ = ["cached_widths", "cards_that_break", "host_constants", "launches"]

_ASK = (
    "Ask the device at run time: hipDeviceAttributeWarpSize, cudaDevAttrWarpSize, or "
    "at::cuda::warp_size() in PyTorch."
)


def host_constants(facts: Facts) -> Iterator[Finding]:
    for use in facts.of(HostUse):
        origin = use.origin
        if origin.is_width and not origin.is_only_a_group and use.name not in WAVEFRONT_MACROS:
            if (
                origin.kind is Kind.VENDOR and origin.is_local
            ):  # its definition, in this function, is the finding
                continue
            yield finding(
                "host-warp-constant", use.site, use.cards & origin.wrong_on_host,
                f"host code uses `{use.name}`, but is compiled once for cards of both warp sizes",
                _ASK, trace(origin),
            )  # fmt: skip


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
    if not any(facts.of(Split)) and "__shared__" not in kernel.words:
        for shuffle in facts.of(Shuffle):
            span = shuffle.operand
            is_ladder = span.role is Role.LADDER and span.origin and span.origin.is_hardware
            if is_ladder and lanes_in(span, shuffle.cards) == 0:
                cards |= shuffle.cards
    return cards & ~LANES[block]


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

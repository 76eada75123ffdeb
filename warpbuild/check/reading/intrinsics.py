"""Calls of the vendors' own functions, and of warpbuild's."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ..facts import DeviceZero, MaskUse, Narrowing, Shuffle, Split, VoteCount
from ..grammar import Node, parts
from ..numbers import UNKNOWN, combine, everywhere, only
from ..passes import CARDS, EVERY
from ..values import NOTHING, Kind, Role, Value, stronger
from ..vocabulary import (
    BALLOTS,
    COUNTS_VOTES,
    DATA_MOVES,
    FINDS_LANE,
    JOINS_LANES,
    LANE_IDS,
    NARROW_BIT_FUNCTIONS,
    SHUFFLE,
    TAKES_MASK,
    WARP_COLLECTIVES,
    WIDTH_ATTRIBUTES,
    WIDTH_FUNCTIONS,
    names_width,
)
from .devices import is_device_zero, works_with_another_device
from .frame import Frame, Side
from .names import variable_named
from .storage import assign, queried

__all__ = ["call_intrinsic", "call_unknown", "note_collective", "note_tile"]

_ARITHMETIC = re.compile(r"min|max|div|round|ceil|align|pad|log|pow", re.IGNORECASE)
_ACROSS_HALVES = 0x143  # row_bcast:31
_PROPERTIES = re.compile(r"(?:hip|cuda)GetDeviceProperties\w*")


def call_intrinsic(frame: Frame, node: Node, name: str, values: Sequence[Value]) -> Value | None:
    """None if no intrinsic has this name."""
    is_narrow = False
    frame.facts.joins_lanes |= name in JOINS_LANES
    if values and TAKES_MASK.fullmatch(name):
        mask, *values = values
        is_narrow = bool(mask.narrow)
        first = next(parts(node.child_by_field_name("arguments")), node)
        site, cards = frame.where(first)
        frame.facts.add(
            MaskUse((mask.role is Role.NONE and mask.at) or site, cards, f"`{name}`", mask)
        )
        if name not in BALLOTS and not name.startswith("__shfl"):
            return NOTHING
    if shuffle := SHUFFLE.fullmatch(name):
        if len(values) >= 2:
            direction, width = (shuffle[1] or "").lower(), values[2] if len(values) > 2 else None
            frame.facts.add(Shuffle(*frame.where(node), direction, values[1], width, is_narrow))
        return NOTHING
    if name in DATA_MOVES:
        if any(_ACROSS_HALVES in value.numbers for value in values[DATA_MOVES[name] :][:1]):
            frame.facts.add(Shuffle(*frame.where(node), "up", Value(everywhere(32)), None))
        frame.facts.joins_lanes = True
        return NOTHING
    if name in WARP_COLLECTIVES:
        note_collective(frame, node, next(iter(values[WARP_COLLECTIVES[name] :]), None))
        return NOTHING
    if name in BALLOTS:
        is_group = name == "wb::ballot" and len(values) > 1
        frame.facts.has_ballot |= not is_group
        return NOTHING if is_group else Value(role=Role.BALLOT, defined=frame.code.site(node))
    if name in NARROW_BIT_FUNCTIONS and values:
        if values[0].role is Role.BALLOT:
            frame.facts.add(Narrowing(*frame.where(node), f"`{name}`", values[0]))
        return Value(narrow=EVERY)
    if name in COUNTS_VOTES and values and values[0].role is Role.BALLOT:
        site, cards = frame.where(node)
        if not values[0].is_masked:
            frame.facts.add(VoteCount(site, cards & ~values[0].narrow))
    if name in FINDS_LANE and values and values[0].role is Role.BALLOT:
        return Value(role=Role.VOTER, narrow=values[0].narrow)
    if name in LANE_IDS or name == "wb::warp_id":
        return _hardware_index(frame, node, name != "wb::warp_id")
    if name == "__builtin_amdgcn_wavefrontsize":
        return frame.context.widths.hardware(Kind.BUILTIN, f"{name}()")
    if name.endswith("DeviceGetAttribute") or _PROPERTIES.fullmatch(name):
        return _query(frame, node, name, values)
    if name.endswith("getDeviceProperties") and len(values) == 1:  # PyTorch's
        device = next(parts(node.child_by_field_name("arguments")), node)
        if is_device_zero(frame, device, values[0]):
            return Value(role=Role.DEVICE_ZERO, at=frame.code.site(node))
    return None


def note_collective(frame: Frame, node: Node, width: Value | None) -> None:
    """A library's reduction or scan is a ladder of shuffles, by default over the whole warp."""
    whole = frame.context.widths.hardware(Kind.TARGET, "the warp size")
    span = replace(width or whole, role=Role.LADDER, at=frame.code.site(node))
    frame.facts.add(Shuffle(*frame.where(node), "xor", span, width))


def note_tile(frame: Frame, node: Node, size: Value) -> Value:
    """A cooperative group's tile, which on AMD must fit in a warp."""
    frame.facts.add(Shuffle(*frame.where(node), "", NOTHING, size))
    return NOTHING


def _hardware_index(frame: Frame, node: Node, is_lane: bool) -> Value:
    site, cards = frame.where(node)
    width = frame.context.widths.hardware(Kind.TARGET, frame.code.of(node))
    frame.facts.add(Split(site, cards, width, 0, is_lane))
    return Value(role=Role.LANE if is_lane else Role.WARP, narrow=EVERY, at=site)


def _query(frame: Frame, node: Node, name: str, values: Sequence[Value]) -> Value:
    arguments = list(parts(node.child_by_field_name("arguments")))
    target = arguments[0].child_by_field_name("argument") if len(arguments) > 1 else None
    is_width = (
        len(arguments) == 3 and frame.code.of(arguments[1]).split("::")[-1] in WIDTH_ATTRIBUTES
    )
    if target is None or not (is_width or _PROPERTIES.fullmatch(name)):
        return NOTHING
    is_zero = is_device_zero(frame, arguments[-1], values[-1])
    variable = variable_named(frame, target)
    if is_width and variable:
        assign(frame, node, variable, queried(frame, node, name))
    if is_width and is_zero and not (variable and variable.is_static):
        frame.facts.add(DeviceZero(*frame.where(node), works_with_another_device(frame, node)))
    if variable and not is_width and variable.is_global:
        variable.holds_device_zero |= variable.is_static and is_zero
    elif variable and not is_width:
        variable.holds_device_zero, variable.value = is_zero, Value(at=frame.code.site(node))
    return NOTHING


def call_unknown(frame: Frame, node: Node, name: str, values: Sequence[Value]) -> Value:
    """With no definition in sight, a name is all that there is to go by."""
    last = name.rpartition("::")[2]
    if name in WIDTH_FUNCTIONS:
        value = frame.context.widths.hardware(Kind.TARGET, f"{name}()")
        frame.note_use(node, f"{name}()", value)
        return value
    if names_width(last) and frame.side is not Side.DEVICE:
        return queried(frame, node, f"{name}()")
    if names_width(last):
        return frame.context.widths.hardware(Kind.PARAMETER, f"{name}()")
    if not values or not _ARITHMETIC.search(last):
        return NOTHING
    first, last_value = values[0], values[-1]
    origin = stronger(first.origin, last_value.origin)
    numbers = combine(last, first.numbers, last_value.numbers) if len(values) == 2 else UNKNOWN
    divides = "div" in last.lower() and not (origin and origin.is_hardware)
    divisor = 64 if divides and only(last_value.numbers, CARDS) == 64 else 0
    at = next((value.at for value in (first, last_value) if value.origin is origin), None)
    return Value(numbers, origin, divisor=divisor, at=at if origin else None)

"""Calls of the vendors' own functions, and of warpbuild's."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from .. import vocabulary
from ..facts import MaskUse, Narrowing, Shuffle, Split
from ..grammar import Node, parts
from ..numbers import UNKNOWN, combine
from ..passes import EVERY
from ..values import NOTHING, Kind, Role, Value, stronger
from .frame import Frame, Side
from .names import variable_named
from .storage import assign, queried

__all__ = [
    "call_intrinsic",
    "call_unknown",
    "read_type",
]

_COLLECTIVE = re.compile(r"(?:cub::Warp(?:Reduce|Scan)|rocprim::warp_(?:reduce|scan|sort))\s*<")
_ARITHMETIC = re.compile(r"min|max|div|round|ceil|align|pad|log|pow", re.IGNORECASE)


def call_intrinsic(frame: Frame, node: Node, name: str, values: Sequence[Value]) -> Value | None:
    """None if no intrinsic has this name."""
    is_narrow = False
    frame.facts.joins_lanes |= name in vocabulary.JOINS_LANES
    if values and vocabulary.TAKES_MASK.fullmatch(name):
        mask, *values = values
        is_narrow = bool(mask.narrow)
        first = next(parts(node.child_by_field_name("arguments")), node)
        site, cards = frame.where(first)
        site = (mask.role is Role.NONE and mask.at) or site
        frame.facts.add(MaskUse(site, cards, f"`{name}`", mask))
    if shuffle := vocabulary.SHUFFLE.fullmatch(name):
        if len(values) >= 2:
            direction, width = (shuffle[1] or "").lower(), values[2] if len(values) > 2 else None
            frame.facts.add(Shuffle(*frame.where(node), direction, values[1], width, is_narrow))
        return NOTHING
    if before := vocabulary.WARP_COLLECTIVES.get(name):
        _note_collective(frame, node, next(iter(values[before:]), None))
        return NOTHING
    if name in vocabulary.BALLOTS:
        is_group = name == "wb::ballot" and len(values) > 1
        frame.facts.has_ballot |= not is_group
        return NOTHING if is_group else Value(role=Role.BALLOT, defined=frame.code.site(node))
    if name in vocabulary.NARROW_BIT_FUNCTIONS and values:
        if values[0].role is Role.BALLOT:
            frame.facts.add(Narrowing(*frame.where(node), f"`{name}`", values[0]))
        return Value(narrow=EVERY)
    if name in vocabulary.LANE_IDS or name == "wb::warp_id":
        return _hardware_index(frame, node, name != "wb::warp_id")
    if name == "__builtin_amdgcn_wavefrontsize":
        return frame.context.widths.hardware(Kind.BUILTIN, f"{name}()")
    if name.endswith("DeviceGetAttribute") and len(values) == 3:
        return _query(frame, node, name)
    return None


def read_type(frame: Frame, node: Node | None) -> None:
    """For the constants in it. It may also be a library's reduction or scan."""
    if re.search("[<{]", frame.code.of(node)):
        frame.evaluate(node)
    if node and (found := _COLLECTIVE.search(frame.code.of(node))):
        bracket = node.start_byte + found.end()
        given = list(parts(node.named_descendant_for_byte_range(bracket - 1, bracket)))
        width = frame.evaluate(given[1]) if len(given) > 1 else None
        if width is None or width.numbers is not UNKNOWN:
            _note_collective(frame, node, width)


def _note_collective(frame: Frame, node: Node, width: Value | None) -> None:
    """A library's reduction or scan is a ladder of shuffles, by default over the whole warp."""
    whole = frame.context.widths.hardware(Kind.TARGET, "the warp size")
    span = replace(width or whole, role=Role.LADDER, at=frame.code.site(node))
    frame.facts.add(Shuffle(*frame.where(node), "xor", span, width))


def _hardware_index(frame: Frame, node: Node, is_lane: bool) -> Value:
    site, cards = frame.where(node)
    width = frame.context.widths.hardware(Kind.TARGET, frame.code.of(node))
    frame.facts.add(Split(site, cards, width, 0, is_lane))
    return Value(role=Role.LANE if is_lane else Role.WARP, narrow=EVERY, at=site)


def _query(frame: Frame, node: Node, name: str) -> Value:
    pointer, attribute, _ = parts(node.child_by_field_name("arguments"))
    variable = variable_named(frame, pointer.child_by_field_name("argument"))
    if variable and frame.code.of(attribute).split("::")[-1] in vocabulary.WIDTH_ATTRIBUTES:
        assign(frame, node, variable, queried(frame, node, name))
    return NOTHING


def call_unknown(frame: Frame, node: Node, name: str, values: Sequence[Value]) -> Value:
    """With no definition in sight, a name is all that there is to go by."""
    last = name.rpartition("::")[2]
    if name in vocabulary.WIDTH_FUNCTIONS:
        value = frame.context.widths.hardware(Kind.TARGET, f"{name}()")
        frame.note_use(node, f"{name}()", value)
        return value
    if vocabulary.names_width(last) and frame.side is not Side.DEVICE:
        return queried(frame, node, f"{name}()")
    if not values or not _ARITHMETIC.search(last):
        return NOTHING
    first, last_value = values[0], values[-1]
    origin = stronger(first.origin, last_value.origin)
    numbers = combine(last, first.numbers, last_value.numbers) if len(values) == 2 else UNKNOWN
    at = next((value.at for value in (first, last_value) if value.origin is origin), None)
    return Value(numbers, origin, at=at if origin else None)

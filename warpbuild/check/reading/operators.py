"""Literals and operators: how widths, thread numbers and ballots combine."""

from __future__ import annotations

import re

from msgspec.structs import replace

from ..facts import AllLanes, HalvesTaken, LaneShift, MaskUse, Narrowing, Split
from ..grammar import Node, parts
from ..numbers import UNKNOWN, combine, from_truth, join, literal, negate, only, truth
from ..passes import AMD, CARDS, EVERY, LANES, RADEON
from ..values import NOTHING, NUMBERS_THREADS, Kind, Origin, Role, Value, stronger
from .frame import Frame, Side, reads
from .names import cast

__all__ = ["branches", "first_of", "lanes_in"]

_LANES = (Role.LANE, Role.GROUP_LANE)
_PLAIN = (Role.NONE, Role.GROUP_PLACE, Role.LADDER)
_COMPARISONS = frozenset(("==", "!=", "<", "<=", ">", ">="))
_LOGICAL = frozenset(("&&", "||", "and", "or"))
# For each operator that splits a thread's number: its operand at 32 lanes and at 64.
_SPLITS = {"%": (32, 64), "/": (32, 64), "&": (31, 63), ">>": (5, 6)}
# Tests of a group's size, whose branch is for the caller to keep from narrow warps.
_ONLY_IF_WIDE = (("==", 64), (">=", 64), (">", 32))
_COUNTS_WARPS = re.compile(r"(?:warp|wave)(?:s(?!ize|z)|_?num|_?count)", re.IGNORECASE)
_ALL_32, _ALL_64 = (1 << 32) - 1, (1 << 64) - 1


def lanes_in(value: Value, cards: int, form: tuple[int, int] = (32, 64)) -> int | None:
    """32 or 64 for a fixed width, 0 for the hardware's own, and None for anything else."""
    cards = cards or CARDS
    kind = value.origin.kind if value.origin else None
    if kind is Kind.PARAMETER or value.numbers is UNKNOWN:
        return None
    lanes = 0
    for number, passes in value.numbers.items():
        if passes & cards:
            if number not in form:
                return None
            lanes += 32 if number == form[0] else 64
    if lanes not in (32, 64):  # both, or neither
        return 0 if lanes and kind else None
    is_hardware = kind is not None and kind >= Kind.TARGET
    return 0 if is_hardware or not cards & ~LANES[lanes] else lanes


@reads("number_literal", "true", "false")
def _literal(frame: Frame, node: Node) -> Value:
    text = frame.code.of(node)
    number, is_narrow = literal({"true": "1", "false": "0"}.get(text, text))
    at = frame.code.site(node) if frame.side is Side.HOST and number in (32, 64) else None
    return NOTHING if number is None else Value({number: EVERY}, narrow=EVERY * is_narrow, at=at)


@reads(
    "parenthesized_expression", "condition_clause", "comma_expression", "subscript_argument_list"
)
def _last(frame: Frame, node: Node) -> Value:
    value = NOTHING
    for child in node.named_children:
        value = frame.evaluate(child)
    return value


@reads("binary_expression")
def _binary(frame: Frame, node: Node) -> Value:
    spine = []  # generated code has sums of thousands of terms
    first: Node | None = node
    while first is not None and first.type == "binary_expression":
        spine.append(first)
        first = first.child_by_field_name("left")
    left = frame.evaluate(first)
    for step in reversed(spine):
        symbol, passes = frame.code.of(step, "operator"), frame.passes
        if left.origin and symbol in ("&&", "||"):
            frame.passes &= branches(left)[symbol == "||"]
        right = frame.evaluate(step.child_by_field_name("right"))
        frame.passes = passes
        if left is not NOTHING or right is not NOTHING:
            left = _apply(frame, step, symbol, left, right)
    return left


def _apply(frame: Frame, node: Node, symbol: str, left: Value, right: Value) -> Value:
    origin = stronger(left.origin, right.origin)
    numbers = combine(symbol, left.numbers, right.numbers)
    roles = left.role, right.role
    if symbol in _LOGICAL:
        return Value(numbers, origin, Role.BOUND if Role.BOUND in roles else Role.NONE)
    if symbol in _COMPARISONS:
        is_open = left.numbers is UNKNOWN and left.role is Role.NONE and frame.side is not Side.HOST
        if is_open and (symbol, only(right.numbers, CARDS)) in _ONLY_IF_WIDE:
            numbers = from_truth(EVERY & ~LANES[32], EVERY)
        return Value(numbers, origin, _compare(frame, node, symbol, left, right))
    if left.role is Role.BOUND and node.children[0].type == "template_function":
        return left  # the rest of a comparison that was taken for a template
    is_shift = symbol in ("<<", ">>")
    narrow = left.narrow if is_shift else left.narrow & right.narrow
    if left.role is Role.THREAD and symbol in _SPLITS and right.numbers is not UNKNOWN:
        return _split(frame, node, symbol, right)
    if _keeps_to_group(left, right, symbol) or (not is_shift and _keeps_to_group(right, left, "")):
        return Value(role=Role.GROUP_PLACE, narrow=narrow)
    if is_shift:
        return _shift(frame, node, symbol, left, right) or Value(numbers, origin, narrow=narrow)
    if Role.BALLOT in roles:
        ballot, mask = (left, right) if left.role is Role.BALLOT else (right, left)
        return _masked(frame, node, symbol, ballot, mask)
    if symbol == "+" and Role.THREAD in roles:
        return Value(role=Role.THREAD, narrow=narrow)
    if symbol == "-" and left.role is Role.BITS:
        return replace(left, narrow=narrow)
    if Role.WARP in roles or Role.BLOCK in roles:  # no width, though one may have gone into it
        return NOTHING
    if symbol == "*" and not origin and frame.side is Side.HOST and frame.block is not None:
        origin = _threads_per_warp(frame, node, left, right)
    per_64 = left.per_64 or right.per_64
    if symbol == "/" and not (right.origin and right.origin.is_hardware):
        per_64 |= only(right.numbers, RADEON) == 64
    if not (origin or narrow or per_64) and numbers is UNKNOWN:
        return NOTHING
    at = (left if left.origin is origin else right).at if origin else None
    return Value(numbers, origin, narrow=narrow, per_64=per_64, at=at)


def _threads_per_warp(frame: Frame, node: Node, count: Value, width: Value) -> Origin | None:
    """Traces the 32 of `warps * 32`, as far as a launch."""
    if width.name or not _COUNTS_WARPS.search(count.name) or not (lanes := lanes_in(width, CARDS)):
        return None
    origin = Origin(Kind.FIXED, "threads per warp", frame.code.site(node), str(lanes))
    origin.wrong = CARDS & ~LANES[lanes]
    return frame.context.widths.intern(origin)


def _masked(frame: Frame, node: Node, symbol: str, ballot: Value, mask: Value) -> Value:
    site, cards = frame.where(node)
    if symbol == "&" and mask.role is Role.BITS and mask.at:  # so it was shifted by a lane
        frame.facts.add(LaneShift(mask.at, cards & mask.narrow & ~ballot.narrow, NOTHING))
    if symbol == "&" and _ALL_32 << 32 in mask.numbers:
        frame.facts.add(HalvesTaken(site, cards, ballot.name))
    if symbol == "&" and (cut := mask.numbers.get(_ALL_32, 0) & ~ballot.narrow):
        frame.facts.add(Narrowing(site, cards & cut, "the mask `0xffffffff`", ballot, True))
        return replace(ballot, numbers=UNKNOWN, narrow=ballot.narrow | cut)
    picks_bits = symbol == "&" and mask.narrow and mask.numbers is not UNKNOWN
    if symbol not in "&|^-" or (picks_bits and only(mask.numbers, CARDS) != _ALL_32):
        return NOTHING
    return replace(ballot, numbers=UNKNOWN)


def _keeps_to_group(lane: Value, other: Value, symbol: str) -> bool:
    is_plain = lane.is_in_group and other.role is Role.NONE
    return is_plain and only(other.numbers, CARDS) in range(32 + (symbol == "%"))


def _compare(frame: Frame, node: Node, symbol: str, left: Value, right: Value) -> Role:
    if Role.BALLOT in (left.role, right.role):
        ballot, other = (left, right) if left.role is Role.BALLOT else (right, left)
        site, cards = frame.where(node)
        if only(other.numbers, LANES[64]) == _ALL_32 and not ballot.narrow:
            frame.facts.add(MaskUse(site, cards, "a comparison with a ballot", other))
        if only(other.numbers, RADEON) in (-1, _ALL_64):
            frame.facts.add(AllLanes(site, cards & AMD & ~ballot.narrow, other))
    if left.role in _LANES and symbol == "==" and (split := frame.facts.split_behind(left)):
        split.picks_leader = True
    if symbol[0] in "<>" and (left.role in _PLAIN or right.role in _PLAIN):
        return Role.BOUND if {left.role, right.role} & set(NUMBERS_THREADS) else Role.NONE
    return Role.NONE


def _split(frame: Frame, node: Node, symbol: str, width: Value) -> Value:
    site, cards = frame.where(node)
    lanes, is_lane = lanes_in(width, cards, _SPLITS[symbol]), symbol in "%&"
    if lanes is None:
        return NOTHING
    frame.facts.add(Split(site, cards, width, lanes, is_lane))
    roles = (Role.GROUP, Role.GROUP_LANE) if lanes else (Role.WARP, Role.LANE)
    return Value(role=roles[is_lane], narrow=EVERY, at=site, lanes=lanes)


def _shift(frame: Frame, node: Node, symbol: str, left: Value, right: Value) -> Value | None:
    """None if it is only arithmetic."""
    if left.role is Role.BALLOT:
        if symbol == ">>" and not left.narrow:
            frame.facts.add(HalvesTaken(*frame.where(node), left.name))
        return Value(narrow=left.narrow)
    if right.role is Role.STEP and only(left.numbers, CARDS) in (1, right.lanes // 2):
        return Value({right.lanes: EVERY}, role=Role.LADDER, at=right.at)
    if left.narrow and (right.role is Role.LANE or right.origin) and not frame.is_bounded:
        site, cards = frame.where(node)
        is_mask = only(left.numbers, cards) in (1, 2, -1, _ALL_32, _ALL_32 - 1)
        is_width = right.origin and right.origin.is_hardware and lanes_in(right, cards) == 0
        if is_mask and (right.role is Role.LANE or is_width):
            frame.facts.add(LaneShift(site, cards & left.narrow, right))
    is_bit = symbol == "<<" and only(left.numbers, CARDS) == 1 and right.numbers is UNKNOWN
    if is_bit and left.narrow and not frame.is_bounded:
        return Value(role=Role.BITS, narrow=left.narrow, at=frame.code.site(node))
    return None


@reads("unary_expression")
def _unary(frame: Frame, node: Node) -> Value:
    symbol = frame.code.of(node, "operator")
    value = frame.evaluate(node.child_by_field_name("argument"))
    if symbol in ("!", "not"):
        return Value(negate(value.numbers), value.origin)
    if value.role is Role.BALLOT or symbol == "+":
        return value
    numbers = combine("-", {-1 if symbol == "~" else 0: EVERY}, value.numbers)
    if value.narrow and only(value.numbers, CARDS) == 0 and "u" in frame.code.of(node).lower():
        numbers = {_ALL_32: EVERY}
    return Value(numbers, value.origin, narrow=value.narrow)


def branches(condition: Value) -> tuple[int, int]:
    """The passes that may take each branch. Only a test of the target leaves any out."""
    holds, fails = truth(condition.numbers)
    if condition.origin or (holds & CARDS and fails & CARDS):
        return holds | EVERY & ~CARDS & ~fails, fails | EVERY & ~CARDS & ~holds
    return EVERY, EVERY


@reads("conditional_expression")
def _conditional(frame: Frame, node: Node) -> Value:
    field = node.child_by_field_name
    condition = frame.evaluate(field("condition"))
    passes, is_bounded = frame.passes, frame.is_bounded
    frame.is_bounded |= condition.role is Role.BOUND
    arms = []
    for name, taken in zip(("consequence", "alternative"), branches(condition), strict=True):
        frame.passes = passes & taken
        arms.append(frame.evaluate(field(name)))
    frame.passes, frame.is_bounded = passes, is_bounded
    (first, second), (holds, fails) = arms, truth(condition.numbers)
    numbers = join(((first.numbers, holds), (second.numbers, fails)))
    origin = stronger(first.origin, second.origin)
    if holds & fails & CARDS:
        numbers = UNKNOWN
    else:
        origin = stronger(origin, condition.origin)
    role = Role.BALLOT if Role.BALLOT in (first.role, second.role) else Role.NONE
    return Value(numbers, origin, role, first.narrow & second.narrow)


@reads("cast_expression", "compound_literal_expression")
def _cast(frame: Frame, node: Node) -> Value:
    value = frame.evaluate(node.child_by_field_name("value"))
    return value if value is NOTHING else cast(frame, node, node.child_by_field_name("type"), value)


@reads("initializer_list", "argument_list")
def _first(frame: Frame, node: Node) -> Value:
    """Of `{a, b}` or `(a, b)`: the first value, with the strongest origin of any."""
    return first_of([frame.evaluate(child) for child in parts(node)])


def first_of(values: list[Value]) -> Value:
    first = values[0] if values else NOTHING
    for value in values[1:]:
        if value.origin and stronger(first.origin, value.origin) is not first.origin:
            first = Value(UNKNOWN, value.origin, at=value.at)
    return first


@reads("decltype", "sizeof_expression", "string_literal")
def _nothing(frame: Frame, node: Node) -> Value:
    return NOTHING

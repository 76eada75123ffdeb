"""Literals and operators: how widths, thread numbers and ballots combine."""

from __future__ import annotations

import functools
import re

from msgspec.structs import replace

from ..facts import FixedWidth, HalvesTaken, LaneShift, MaskUse, Narrowing, Split
from ..grammar import Node, parts, split_words
from ..numbers import (
    HARDWARE,
    UNKNOWN,
    Numbers,
    combine,
    everywhere,
    from_truth,
    join,
    literal,
    negate,
    only,
    truth,
)
from ..passes import AMD, CARDS, EVERY, LANES, NVIDIA
from ..values import NOTHING, Kind, Origin, Role, Value, stronger
from ..vocabulary import words_of
from .counts import counted_on_host, names_warp_count, note_warp_count
from .frame import Frame, Side
from .types import convert, narrowness

__all__ = ["HANDLERS", "branches", "first_of", "lanes_in"]

_NONE, _THREAD, _BALLOT = Role.NONE, Role.THREAD, Role.BALLOT
_NUMBERS_THREADS = (Role.THREAD, Role.LANE, Role.GROUP_LANE)
_LANES = (Role.LANE, Role.GROUP_LANE)
_PLAIN = (Role.NONE, Role.GROUP_PLACE, Role.COUNTER, Role.EACH_LANE, Role.LADDER)
_VOTES = (Role.BALLOT, Role.VOTER)
_COUNTS = (Role.BLOCK, Role.WARP, Role.WARP_START)
_COMPARISONS = frozenset(("==", "!=", "<", "<=", ">", ">="))
_LOGICAL = frozenset(("&&", "||", "and", "or"))
# For each operator that splits a thread's number: its operand at 32 lanes and at 64.
_SPLITS = {"%": (32, 64), "/": (32, 64), "&": (31, 63), ">>": (5, 6)}
# Tests of a group's size, whose branch is for the caller to keep from narrow warps.
_ONLY_IF_WIDE = (("==", 64), (">=", 64), (">", 32))
_SHORT_FOR_WIDTH = re.compile(r"k?(?:w|ws|wsz|wf|wfs|width)", re.IGNORECASE)
_CHOOSES = re.compile(r"[\s)]*\?")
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


def _number(frame: Frame, node: Node) -> Value:
    value = _literal(frame.code.text[node.start_byte : node.end_byte])
    if frame.side is Side.HOST and (32 in value.numbers or 64 in value.numbers):
        return replace(value, at=frame.code.site(node))
    return value


@functools.lru_cache(4096)
def _literal(text: str) -> Value:
    number, is_narrow = literal(text)
    return NOTHING if number is None else Value({number: EVERY}, narrow=EVERY if is_narrow else 0)


def _last(frame: Frame, node: Node) -> Value:
    value = NOTHING
    for child in node.named_children:
        value = frame.evaluate(child)
    return value


def _binary(frame: Frame, node: Node) -> Value:
    spine = []  # generated code has sums of thousands of terms
    first: Node | None = node
    while first is not None and first.type == "binary_expression":
        spine.append(first)
        first = first.child_by_field_name("left")
    left = frame.evaluate(first)
    for step in reversed(spine):
        operator = step.child_by_field_name("operator")
        symbol, passes = operator.type if operator else "", frame.passes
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
    if symbol in _LOGICAL:
        is_bound = Role.BOUND in (left.role, right.role)
        if not is_bound and symbol == "&&" and Role.LEADER in (left.role, right.role):
            return Value(numbers, origin, Role.LEADER)
        return Value(numbers, origin, Role.BOUND if is_bound else _NONE)
    if symbol in _COMPARISONS:
        is_open = left.numbers is UNKNOWN and left.role is _NONE and frame.side is not Side.HOST
        if is_open and (symbol, only(right.numbers, CARDS)) in _ONLY_IF_WIDE:
            numbers = from_truth(EVERY & ~LANES[32], EVERY)
        if is_open and only(right.numbers, CARDS) in (32, 64) and _is_width_parameter(frame, node):
            numbers = combine(symbol, HARDWARE, right.numbers)
        return Value(numbers, origin, _compare(frame, node, symbol, left, right))
    if left.role is Role.BOUND and node.children[0].type == "template_function":
        return left  # the rest of a comparison that was taken for a template
    is_shift = symbol in ("<<", ">>")
    narrow = left.narrow if is_shift else left.narrow & right.narrow
    if left.role is _THREAD and symbol in _SPLITS and right.numbers is not UNKNOWN:
        return _split(frame, node, symbol, right)
    if left.role in _COUNTS or right.role in _COUNTS:
        return _count(frame, node, symbol, left, right) or Value(
            role=_sum_role(symbol, left, right)
        )
    if _keeps_to_group(left, right, symbol) or (not is_shift and _keeps_to_group(right, left, "")):
        return Value(role=Role.GROUP_PLACE, narrow=narrow)
    if is_shift:
        return _shift(frame, node, symbol, left, right, Value(numbers, origin, narrow=narrow))
    if _BALLOT in (left.role, right.role):
        other = right if left.role is _BALLOT else left
        if other.role is Role.BITS and symbol == "&":
            _select_lanes(frame, node, left if other is right else right, other)
        elif symbol == "&" and other.role is _NONE and other.numbers is UNKNOWN:
            _mask_by_name(frame, node, left if other is right else right, other)
        if symbol == "&" and (half := _half(frame, node, left if other is right else right, other)):
            return half
        picks_bits = symbol == "&" and other.narrow and other.numbers is not UNKNOWN
        if symbol not in "&|^-" or (picks_bits and only(other.numbers, CARDS) != _ALL_32):
            return NOTHING
        return replace(left if left.role is _BALLOT else right, numbers=UNKNOWN, is_masked=True)
    role = _NONE
    if symbol == "+" and _THREAD in (left.role, right.role):
        role = _THREAD
    elif (symbol in "+-" and left.role is Role.LANE and only(right.numbers, CARDS) == 1) or (
        symbol == "-" and right.role is Role.LANE and left.origin
    ):
        role = Role.LANE
    elif symbol == "-" and left.role in (Role.BITS, Role.VOTER):
        return left if left.role is Role.VOTER else replace(left, narrow=narrow)
    if role is not _NONE:
        return Value(role=role, narrow=narrow)
    if origin is None and numbers is UNKNOWN and symbol not in ("/", "*"):
        return Value(narrow=narrow, divisor=left.divisor) if narrow or left.divisor else NOTHING
    divisor = left.divisor or right.divisor
    if symbol == "/" and not (right.origin and right.origin.is_hardware):
        lanes = only(right.numbers, LANES[32] & AMD)
        divisor = 64 if lanes == 64 else divisor or (32 if lanes_in(right, CARDS) == 32 else 0)
    at = (left if left.origin is origin else right).at if origin else None
    value = Value(numbers, origin, narrow=narrow, divisor=divisor, at=at)
    if symbol == "*" and not origin and frame.side is Side.HOST and frame.block is not None:
        for count, width in ((left, right), (right, left)):
            lanes = None if width.name else lanes_in(width, CARDS)
            if lanes and names_warp_count(count.name):
                return counted_on_host(frame, node, value, lanes)
    return value


def _keeps_to_group(lane: Value, other: Value, symbol: str) -> bool:
    if lane.is_in_group:
        return other.role is _NONE and only(other.numbers, CARDS) in range(32 + (symbol == "%"))
    return False


def _is_width_parameter(frame: Frame, comparison: Node) -> bool:
    """A template's `W`, whose name says little until it is compared with a width."""
    name = frame.code.of(comparison.child_by_field_name("left"))
    if not (frame.function and _SHORT_FOR_WIDTH.fullmatch(name)):
        return False
    own = split_words(frame.function.code.of(frame.function.template))
    return name in own or (frame.function.in_class and name not in frame.variables)


def _sum_role(symbol: str, left: Value, right: Value) -> Role:
    return _THREAD if symbol == "+" and _THREAD in (left.role, right.role) else _NONE


def _count(frame: Frame, node: Node, symbol: str, left: Value, right: Value) -> Value | None:
    """Arithmetic on the size of a block, or on the hardware's warp."""
    site, cards = frame.where(node)
    if left.role is Role.BLOCK and symbol in "+-" and right.numbers is not UNKNOWN:
        return left
    if left.role is Role.BLOCK and symbol in ("/", ">>") and not frame.in_bound:
        if lanes := lanes_in(right, cards, _SPLITS[symbol]):
            frame.facts.add(FixedWidth(site, cards, "count", lanes, right))
    elif symbol == "*" and Role.WARP in (left.role, right.role):
        factor = right if left.role is Role.WARP else left
        if lanes := lanes_in(factor, cards):
            return replace(factor, numbers=UNKNOWN, role=Role.WARP_START, lanes=lanes)
    elif symbol == "+" and {left.role, right.role} == {Role.WARP_START, Role.LANE}:
        start = left if left.role is Role.WARP_START else right
        frame.facts.add(FixedWidth(site, cards, "start", start.lanes, start))
    return None


def _select_lanes(frame: Frame, node: Node, ballot: Value, bits: Value) -> None:
    """Whatever a bit was shifted by is a lane, if a ballot is masked with the result."""
    cards = frame.where(node)[1] & ~ballot.narrow
    if bits.narrow and bits.shifted:
        frame.facts.add(LaneShift(bits.shifted, cards & bits.narrow, NOTHING))
    elif bits.lanes and (split := frame.facts.split_behind(bits)):
        split.selects_votes |= cards


def _mask_by_name(frame: Frame, node: Node, ballot: Value, mask: Value) -> None:
    if mask.narrow and "mask" in mask.name.lower() and not mask.name.isupper():
        site, cards = frame.where(node)
        lost = cards & mask.narrow & ~ballot.narrow
        frame.facts.add(Narrowing(site, lost, f"`{mask.name}`", ballot, is_explicit=True))


def _select_votes(frame: Frame, node: Node, ballot: Value, lane: Value) -> None:
    if lane.role is Role.GROUP_LANE and (split := frame.facts.split_behind(lane)):
        split.selects_votes |= frame.where(node)[1] & ~ballot.narrow


def _half(frame: Frame, node: Node, ballot: Value, mask: Value) -> Value | None:
    """The lower half of a ballot, if that is what the mask keeps."""
    site, cards = frame.where(node)
    if _ALL_32 << 32 in mask.numbers:
        frame.facts.add(HalvesTaken(site, cards, ballot.name))
    if not (cut := mask.numbers.get(_ALL_32, 0) & ~ballot.narrow):
        return None
    frame.facts.add(Narrowing(site, cards & cut, "the mask `0xffffffff`", ballot, is_explicit=True))
    return replace(ballot, numbers=UNKNOWN, narrow=ballot.narrow | cut)


def _compare(frame: Frame, node: Node, symbol: str, left: Value, right: Value) -> Role:
    is_vote = left.role in _VOTES or right.role in _VOTES
    for ballot, other in ((left, right), (right, left)) if is_vote else ():
        is_full = only(other.numbers, LANES[64]) == _ALL_32
        if ballot.role is _BALLOT and is_full and not ballot.narrow:
            frame.facts.add(MaskUse(*frame.where(node), "a comparison with a ballot", other))
        if ballot.role is _BALLOT and only(other.numbers, LANES[32] & AMD) in (-1, _ALL_64):
            site, cards = frame.where(node)
            frame.facts.add(FixedWidth(site, cards & AMD & ~ballot.narrow, "all", 64, other))
        if ballot.role is Role.VOTER:
            _select_votes(frame, node, ballot, other)
    if left.role in _LANES and symbol == "==" and (split := frame.facts.split_behind(left)):
        split.picks_leader = True
    if left.role is Role.LANE and symbol == "==":
        site, cards = frame.where(node)
        lanes = lanes_in(right, cards, _SPLITS["&"])
        is_special_case = lanes == 64 and _CHOOSES.match(frame.code.text, node.end_byte)
        if lanes and not is_special_case:
            frame.facts.add(FixedWidth(site, cards, "last", lanes, right))
    if left.role is Role.GROUP_LANE and left.lanes == 32 and symbol == "==":
        return Role.LEADER if right.numbers is not UNKNOWN else _NONE
    if left.role is Role.LANE and symbol == "<" and right.divisor:
        note_warp_count(frame, node, right)
    lower, upper = (left, right) if symbol[0] == "<" else (right, left)
    if symbol[0] in "<>" and (lower.role in _PLAIN or upper.role in _PLAIN):
        compares_thread = lower.role in _NUMBERS_THREADS or upper.role in _NUMBERS_THREADS
        return Role.BOUND if compares_thread else _NONE
    return _NONE


def _split(frame: Frame, node: Node, symbol: str, width: Value) -> Value:
    site, cards = frame.where(node)
    lanes, is_lane = lanes_in(width, cards, _SPLITS[symbol]), symbol in "%&"
    if lanes is None:
        return NOTHING
    frame.facts.add(Split(site, cards, width, lanes, is_lane))
    roles = (Role.GROUP, Role.GROUP_LANE) if lanes else (Role.WARP, Role.LANE)
    return Value(role=roles[is_lane], narrow=EVERY, at=site, lanes=lanes)


def _shift(frame: Frame, node: Node, symbol: str, left: Value, right: Value, plain: Value) -> Value:
    if left.role is _BALLOT:
        if symbol == ">>" and not left.narrow:
            frame.facts.add(HalvesTaken(*frame.where(node), left.name))
            _select_votes(frame, node, left, right)
        return Value(narrow=left.narrow)
    if right.role is Role.STEP and only(left.numbers, CARDS) in (1, right.lanes // 2):
        return Value(everywhere(right.lanes), role=Role.LADDER, at=right.at)
    if left.narrow and (right.role is Role.LANE or right.origin) and not frame.is_bounded:
        site, cards = frame.where(node)
        is_mask = only(left.numbers, cards) in (1, 2, -1, _ALL_32, _ALL_32 - 1)
        is_width = right.origin and right.origin.is_hardware and lanes_in(right, cards) == 0
        if is_mask and (right.role is Role.LANE or is_width):
            frame.facts.add(LaneShift(site, cards & left.narrow, right))
    is_bit = symbol == "<<" and only(left.numbers, CARDS) == 1
    if is_bit and left.narrow and right.role is Role.EACH_LANE:
        site, cards = frame.where(node)
        frame.facts.add(LaneShift(site, cards & left.narrow, right))
    if is_bit and right.numbers is UNKNOWN:
        shifted = None if frame.is_bounded else frame.code.site(node)
        return Value(
            role=Role.BITS, narrow=left.narrow, lanes=right.lanes, at=right.at, shifted=shifted
        )
    if symbol == ">>" and only(right.numbers, LANES[32] & AMD) == 6 and not right.origin:
        return replace(plain, divisor=64)
    return plain


def _unary(frame: Frame, node: Node) -> Value:
    operator = node.child_by_field_name("operator")
    symbol = operator.type if operator else ""
    value = frame.evaluate(node.child_by_field_name("argument"))
    if symbol in ("!", "not"):
        return Value(negate(value.numbers), value.origin)
    if value.role in (_BALLOT, Role.BITS) or symbol == "+":
        return value
    numbers = combine("-", everywhere(-1 if symbol == "~" else 0), value.numbers)
    if value.narrow and only(value.numbers, CARDS) == 0 and "u" in frame.code.of(node).lower():
        numbers = everywhere(_ALL_32)
    return Value(numbers, value.origin, narrow=value.narrow)


def branches(condition: Value) -> tuple[int, int]:
    """The passes that may take each branch. Only a test of the target leaves any out."""
    holds, fails = truth(condition.numbers)
    if condition.origin or (holds & CARDS and fails & CARDS):
        return holds | EVERY & ~CARDS & ~fails, fails | EVERY & ~CARDS & ~holds
    return EVERY, EVERY


def _tests_vendor(text: str) -> Numbers:
    """Of a flag such as `is_rocm`, whose definition is not in sight."""
    if re.fullmatch(r"[\w:.>()\s-]+", text) and {"hip", "rocm", "amd"} & set(words_of(text)):
        return from_truth(AMD, NVIDIA)
    return UNKNOWN


def _conditional(frame: Frame, node: Node) -> Value:
    field = node.child_by_field_name
    condition = frame.evaluate(field("condition"))
    if condition.numbers is UNKNOWN and not condition.origin:
        condition = replace(condition, numbers=_tests_vendor(frame.code.of(field("condition"))))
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
    role = _BALLOT if _BALLOT in (first.role, second.role) else _NONE
    return Value(numbers, origin, role, first.narrow & second.narrow)


def _cast(frame: Frame, node: Node) -> Value:
    field = node.child_by_field_name
    value, target = frame.evaluate(field("value")), field("type")
    if value is NOTHING or frame.code.of(target) == "bool":
        return NOTHING
    into = f"a cast to `{frame.code.of(target)}`"
    return convert(frame, node, value, narrowness(frame, target), into, is_explicit=True)


def _first(frame: Frame, node: Node) -> Value:
    """Of `{a, b}` or `(a, b)`: the first value, with the strongest origin of any."""
    return first_of([frame.evaluate(child) for child in parts(node)])


def first_of(values: list[Value]) -> Value:
    first = values[0] if values else NOTHING
    for value in values[1:]:
        if value.origin and stronger(first.origin, value.origin) is not first.origin:
            first = Value(UNKNOWN, value.origin, at=value.at)
    return first


def _sizeof(frame: Frame, node: Node) -> Value:
    """Only a mask's is of interest: code tests it to choose between `__popc` and `__popcll`."""
    operand = node.child_by_field_name("type") or node.child_by_field_name("value")
    while operand and operand.type == "parenthesized_expression":
        operand = next(parts(operand), None)
    name = frame.code.of(operand)
    variable = frame.variables.get(name)
    if variable and variable.value.role is _BALLOT:
        narrow = variable.value.narrow
    elif "mask" in name.lower():
        narrow = narrowness(frame, operand) or 0
    else:
        return NOTHING
    origin = frame.context.widths.intern(Origin(Kind.PARAMETER, "sizeof"))
    return Value(join(((everywhere(4), narrow), (everywhere(8), EVERY & ~narrow))), origin)


def _nothing(frame: Frame, node: Node) -> Value:
    return NOTHING


HANDLERS = {
    "number_literal": _number,
    "true": lambda frame, node: Value(everywhere(1)),
    "false": lambda frame, node: Value(everywhere(0)),
    "parenthesized_expression": _last,
    "condition_clause": _last,
    "comma_expression": _last,
    "subscript_argument_list": _last,
    "initializer_list": _first,
    "argument_list": _first,
    "binary_expression": _binary,
    "unary_expression": _unary,
    "conditional_expression": _conditional,
    "cast_expression": _cast,
    "compound_literal_expression": _cast,
    "sizeof_expression": _sizeof,
    **dict.fromkeys(("decltype", "string_literal"), _nothing),
}

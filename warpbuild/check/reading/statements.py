"""Blocks, branches, loops and returns."""

from __future__ import annotations

import itertools
import re

from msgspec.structs import replace

from ..facts import FixedWidth, Stride, Turn
from ..grammar import Node, parts
from ..numbers import UNKNOWN, combine, everywhere
from ..passes import EVERY, LANES
from ..values import NOTHING, Kind, Role, Value
from ..widths import Alternative
from .counts import note_warp_count
from .declarations import bind
from .frame import Frame, Side
from .operators import branches, lanes_in
from .sides import side_of_lambda
from .types import convert

__all__ = ["HANDLERS"]

_HALVES = re.compile(r"(\w+)\s*(?:>>=\s*1|/=\s*2|=\s*\(?\1\s*(?:>>\s*1|/\s*2))[uU]?\b")
_DOUBLES = re.compile(
    r"(\w+)\s*(?:(?:<<=\s*1|\*=\s*2|=\s*\(?\1\s*(?:<<\s*1|\*\s*2))[uU]?|\+=\s*\1)\b"
)
_LEAVES = re.compile(r"\{?[^{}]*\b(return|continue|break)\b[^;{}]*;\s*\}?")
_REFUSES = re.compile(
    r"\{?[^{}]*\b(?:throw\b|(?:exit|\w*[aA]bort)\s*\()[^;{}]*;\s*\}?"
    r"|(?=\{?[^{}]*(?i:warn|error|invalid|printf|cerr|cout))\{?[^{}]*\breturn\b[^;{}]*;\s*\}?"
)
_ADDS = re.compile(r"(\w+)\s*\[\s*(\w+)\s*\]\s*\+?=[^;]*\b\1\s*\[\s*\2\s*\+\s*(32|64)\s*\]")
_ENDS_CASE = re.compile(r"[:;{}]\s*(?:break|continue|return)\b[^;]*;\s*\}?$")
_FIVE_OR_SIX = re.compile(r"(\w+)\s*<\s*([56])")
_FROM_ZERO = re.compile(r"^[^,]*=\s*0\s*;?$")
_READS_LANE = re.compile(r"shfl|SHFL|shuffle|readlane")
_WAITS = re.compile(
    r"(?:\b|_)(?:wait|poll|spin)(?![a-z])\w*\s*\(|\bwhile\s*\([^;{}]*\)\s*(?:;|\{\s*\})"
)
_SIGNALS = re.compile(r"(?i:signal|notify)\w*\s*\(|\batomicExch\s*\(")
_WAITS_OR_TESTS = re.compile("sync|barrier|warp|wave", re.IGNORECASE)
_GFX9 = re.compile("gfx9", re.IGNORECASE)
_NEGATES = re.compile(r"!(?!=\s*[\w:]*npos)|==\s*[\w:]*npos")
_ASSIGNED = re.compile(r"(\w+)(?:\.x)?\s*=")
_NESTING = ("for_statement", "if_statement", "while_statement")
_LONGEST_REFUSAL = 600  # characters
_TWO = everywhere(2)


def _block(frame: Frame, node: Node) -> Value:
    outer = frame.variables, frame.block, frame.passes, frame.is_bounded
    frame.variables, frame.block = dict(frame.variables), object()
    source, lines = frame.code.source, frame.code.lines
    if frame.function and "volatile" in frame.function.words:
        _note_lockstep(frame, node)
    for child in node.named_children:
        if child.type in _NESTING and not frame.may_matter(child):
            continue
        here = source.passes_at(lines.at(child.start_byte)) if source.groups else EVERY
        elsewhere = frame.passes & ~here
        frame.passes &= here
        frame.evaluate(child)
        frame.passes |= elsewhere
    frame.variables, frame.block, frame.passes, frame.is_bounded = outer
    return NOTHING


def _note_lockstep(frame: Frame, block: Node) -> None:
    """With no barrier between its steps of 64 and 32, a sum in memory needs 64 lanes."""
    for first, second in itertools.pairwise(block.named_children):
        texts = frame.code.of(first), frame.code.of(second)
        steps = [_ADDS.findall(text) for text in texts]
        if [step[2] for found in steps for step in found] == ["64", "32"] and all(steps):
            site, cards = frame.where(first)
            if not _WAITS_OR_TESTS.search("".join(texts)):
                cards &= frame.where(second)[1]
                frame.facts.add(FixedWidth(site, cards, "lockstep", 64, NOTHING))


def _expression(frame: Frame, node: Node) -> Value:
    assigned = _ASSIGNED.match(frame.code.text, node.start_byte)
    if (assigned and assigned[1] in frame.variables) or frame.may_matter(node):
        frame.evaluate(node.named_child(0) if node.named_child_count else None)
    return NOTHING


def _asks_for_gfx9(frame: Frame, test: Node) -> bool:
    """Of a run-time test of the processor's name, which may be in a string."""
    code = frame.code
    text = code.source.raw if code.is_whole_file else code.text
    if not _GFX9.search(text, test.start_byte, test.end_byte):
        return False
    arms = text[test.start_byte : test.end_byte].split("||")
    return all(_GFX9.search(arm) and not _NEGATES.search(arm) for arm in arms)


def _refuses(body: str) -> bool:
    is_short = len(body) < _LONGEST_REFUSAL and "<<<" not in body and "Launch" not in body
    return is_short and bool(_REFUSES.fullmatch(body))


def _note_turns(frame: Frame, test: Node, body: str) -> None:
    for waits, pattern in ((True, _WAITS), (False, _SIGNALS)):
        if pattern.search(body):
            frame.facts.add(Turn(*frame.where(test), waits))


def _if(frame: Frame, node: Node) -> Value:
    field = node.child_by_field_name
    test, body = field("condition"), field("consequence")
    is_alone = frame.side is Side.HOST and not field("alternative")
    is_limit = is_alone and _refuses(frame.code.of(body))
    condition = frame.evaluate_limit(test) if is_limit else frame.evaluate(test)
    if (
        test
        and condition.origin
        and "constexpr" in frame.code.text[node.start_byte : test.start_byte]
    ):
        frame.need_constant(test, condition, "an `if constexpr`")
    passes, is_bounded = frame.passes, frame.is_bounded
    holds, fails = branches(condition)
    if test and frame.side is Side.HOST and _asks_for_gfx9(frame, test):
        holds &= ~LANES[32]
    if test and condition.role is Role.LEADER:
        _note_turns(frame, test, frame.code.of(body))
    frame.is_bounded |= condition.role is Role.BOUND
    for branch, taken in ((body, holds), (field("alternative"), fails)):
        frame.passes = passes & taken
        frame.evaluate(branch)
    frame.passes = passes
    limits = fails != EVERY or condition.role is Role.BOUND
    if limits and _LEAVES.fullmatch(frame.code.of(body)):
        frame.passes &= fails
    else:
        frame.is_bounded = is_bounded
    return NOTHING


def _switch(frame: Frame, node: Node) -> Value:
    """Over a width, each case runs on its own cards, and on those that fall through to it."""
    chosen, body = (
        frame.evaluate(node.child_by_field_name("condition")), node.child_by_field_name("body")
    )  # fmt: skip
    if chosen.origin is None or body is None:
        return frame.evaluate(body)
    cases = [(case, case.child_by_field_name("value")) for case in parts(body)]
    taken, unmatched = {}, EVERY
    for case, label in cases:
        if label and case.type == "case_statement":
            is_equal = combine("==", chosen.numbers, frame.evaluate(label).numbers)
            taken[case], fails = branches(Value(is_equal, chosen.origin))
            unmatched &= fails
    outer, falling = (frame.variables, frame.block, frame.passes), 0
    frame.variables, frame.block = dict(frame.variables), object()
    for case, _ in cases:
        falling |= taken.get(case, unmatched)
        frame.passes = outer[2] & falling & frame.code.source.passes_at(frame.code.site(case).line)
        frame.evaluate(case)
        if _ENDS_CASE.search(frame.code.of(case)):
            falling = 0
    frame.variables, frame.block, frame.passes = outer
    return NOTHING


def _case(frame: Frame, node: Node) -> Value:
    label = node.child_by_field_name("value")
    for child in node.named_children:
        value = frame.evaluate(child)
        if child == label:
            frame.need_constant(child, value, "a case label")
    return NOTHING


def _start_ladder(frame: Frame, loop: Node, steps: str, test: Node | None) -> bool:
    """Marks a variable that halves or doubles with the number of lanes that it spans."""
    halves = _HALVES.search(steps)
    match = halves or _DOUBLES.search(steps)
    variable = frame.variables.get(match[1]) if match else None
    if variable is None:
        return False
    while test and test.type in ("condition_clause", "parenthesized_expression"):
        test = next(parts(test), None)
    if halves:
        span = replace(variable.value, numbers=combine("*", variable.value.numbers, _TWO))
    elif test and (symbol := frame.code.of(test.child_by_field_name("operator"))) in ("<", "<="):
        span = frame.evaluate(test.child_by_field_name("right"))
        if symbol == "<=":
            span = replace(span, numbers=combine("*", span.numbers, _TWO))
    else:
        span = NOTHING
    at = variable.site if halves and loop.type != "for_statement" else frame.code.site(loop)
    variable.value = replace(span, role=Role.LADDER, at=at, name="" if halves else span.name)
    return True


def _for(frame: Frame, node: Node) -> Value:
    field = node.child_by_field_name
    outer = frame.variables, frame.block, frame.passes, frame.is_bounded
    frame.variables, frame.block = dict(frame.variables), object()
    frame.evaluate(field("initializer"))
    update, test = field("update"), field("condition")
    if test and frame.may_matter(test):
        frame.evaluate(test)
    if update and not _start_ladder(frame, node, frame.code.of(update), test):
        counter = frame.variables.get(frame.code.of(update.child_by_field_name("left")))
        start = counter.value if counter else NOTHING
        step = frame.evaluate(update)
        is_stride = frame.code.of(update.child_by_field_name("operator")) == "+="
        if is_stride and start.role is Role.WARP:
            note_warp_count(frame, update, step)
        if is_stride and start.role in (Role.THREAD, Role.LANE, Role.GROUP_LANE):
            is_plain = "+" not in frame.code.of(field("initializer"))
            if step.numbers is not UNKNOWN and is_plain:
                frame.facts.add(Stride(*frame.where(update), start, step))
    rounds = _FIVE_OR_SIX.fullmatch(frame.code.of(test))
    if rounds and (counter := frame.variables.get(rounds[1])):
        counter.value = Value(role=Role.STEP, lanes=1 << int(rounds[2]), at=frame.code.site(node))
    elif test and _READS_LANE.search(frame.code.text, node.start_byte, node.end_byte):
        _start_lane_count(frame, node, test)
    frame.evaluate(field("body"))
    frame.variables, frame.block, frame.passes, frame.is_bounded = outer
    return NOTHING


def _start_lane_count(frame: Frame, loop: Node, test: Node) -> None:
    """Marks a variable that goes through the numbers below a width."""
    field = test.child_by_field_name
    counter = frame.variables.get(frame.code.of(field("left")))
    is_upward = "++" in frame.code.of(loop.child_by_field_name("update"))
    if counter and is_upward and frame.code.of(field("operator")) == "<":
        bound, (site, cards) = frame.evaluate(field("right")), frame.where(test)
        if (lanes := lanes_in(bound, cards)) is not None:
            counter.value = Value(origin=bound.origin, role=Role.EACH_LANE, lanes=lanes, at=site)
        elif _FROM_ZERO.search(frame.code.of(loop.child_by_field_name("initializer"))):
            counter.value = Value(role=Role.COUNTER, narrow=counter.value.narrow)


def _while(frame: Frame, node: Node) -> Value:
    test, body = node.child_by_field_name("condition"), node.child_by_field_name("body")
    _start_ladder(frame, node, frame.code.of(node)[:600], test)
    frame.evaluate(test)
    frame.evaluate(body)
    return NOTHING


def _range_for(frame: Frame, node: Node) -> Value:
    frame.evaluate(node.child_by_field_name("right"))
    frame.evaluate(node.child_by_field_name("body"))
    return NOTHING


def _return(frame: Frame, node: Node) -> Value:
    if given := next(parts(node), None):
        value = frame.evaluate(given)
        value = convert(frame, given, value, frame.returns_narrow or None, "the return type")
        function, site = frame.function, frame.code.site(given)
        # One that was only passed in is the caller's fault.
        is_builtin = frame.last_builtin and value.origin and value.origin.kind is Kind.BUILTIN
        if value.origin and is_builtin and function and "constexpr" in function.head:
            frame.need_constant(given, value, "a constexpr function's result")
            value = replace(value, origin=frame.context.widths.copy_of(value.origin))
        passes = frame.passes & site.source.passes_at(site.line)
        frame.returns.append(Alternative(value, passes, site))
    return NOTHING


def _lambda(frame: Frame, node: Node) -> Value:
    body, declarator = node.child_by_field_name("body"), node.child_by_field_name("declarator")
    before = frame.code.head(node.start_byte, node.start_byte).split()[-1:]
    own = frame.code.qualified[node.start_byte : (body or node).start_byte]
    head = " ".join([*filter(str.isidentifier, before), re.sub(r"\[[^\]]*\]|\([^()]*\)", " ", own)])
    at, program = frame.viewpoint(node), frame.context.program
    side = side_of_lambda(head, frame.code.of(body), at, frame.side, program)
    inner = replace(frame, side=side, variables=dict(frame.variables), returns=[], returns_narrow=0)
    bind(inner, declarator.child_by_field_name("parameters") if declarator else None, None)
    inner.evaluate(body)
    return frame.context.widths.merge("", inner.returns, side is Side.HOST)


def _local_function(frame: Frame, node: Node) -> Value:
    """A method of a local class, or a macro that stands before a block."""
    head = frame.code.head(node.start_byte, node.start_byte + 1)
    side = Side.DEVICE if "__device__" in head else frame.side
    inner = replace(frame, side=side, returns=[], returns_narrow=0)
    return inner.evaluate(node.child_by_field_name("body"))


HANDLERS = {
    "compound_statement": _block,
    "expression_statement": _expression,
    "if_statement": _if,
    "switch_statement": _switch,
    "case_statement": _case,
    "for_statement": _for,
    "for_range_loop": _range_for,
    "while_statement": _while,
    "do_statement": _while,
    "return_statement": _return,
    "lambda_expression": _lambda,
    "function_definition": _local_function,
}

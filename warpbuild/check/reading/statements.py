"""Blocks, branches, loops and returns."""

from __future__ import annotations

import re

from msgspec.structs import replace

from ..facts import HostUse, Stride
from ..grammar import Node, parts
from ..numbers import UNKNOWN, combine
from ..passes import EVERY
from ..values import NOTHING, NUMBERS_THREADS, Alternative, Kind, Role, Value
from .declarations import bind
from .frame import Frame, Side, reads, side_of_lambda
from .names import convert
from .operators import branches

_HALVES = re.compile(r"(\w+)\s*(?:>>=\s*1|/=\s*2|=\s*\(?\1\s*(?:>>\s*1|/\s*2))[uU]?\b")
_DOUBLES = re.compile(
    r"(\w+)\s*(?:(?:<<=\s*1|\*=\s*2|=\s*\(?\1\s*(?:<<\s*1|\*\s*2))[uU]?|\+=\s*\1)\b"
)
_FIVE_OR_SIX = re.compile(r"(\w+)\s*<\s*([56])")
_LEAVES = re.compile(r"\{?[^{}]*\b(return|continue|break)\b[^;{}]*;\s*\}?")
_REFUSES = re.compile(
    r"\{?[^{}]*\b(?:throw\b|(?:exit|\w*[aA]bort)\s*\()[^;{}]*;\s*\}?"
    r"|(?=\{?[^{}]*(?i:warn|error|invalid|printf|cerr|cout))\{?[^{}]*\breturn\b[^;{}]*;\s*\}?"
)


@reads("compound_statement")
def _block(frame: Frame, node: Node) -> None:
    source, lines = frame.code.source, frame.code.lines
    with frame.new_block():
        for child in node.named_children:
            here = source.passes_at(lines.at(child.start_byte)) if source.groups else EVERY
            elsewhere = frame.passes & ~here
            frame.passes &= here
            frame.evaluate(child)
            frame.passes |= elsewhere


def _refuses(body: str) -> bool:
    is_short = len(body) < 600 and "<<<" not in body and "Launch" not in body
    return is_short and bool(_REFUSES.fullmatch(body))


@reads("if_statement")
def _if(frame: Frame, node: Node) -> None:
    field = node.child_by_field_name
    test, body = field("condition"), field("consequence")
    before = len(frame.facts.of(HostUse))
    condition = frame.evaluate(test)
    if not field("alternative"):
        for use in frame.facts.of(HostUse)[before:]:
            if use.origin.kind is not Kind.BUILTIN and _refuses(frame.code.of(body)):
                frame.facts.remove(use)  # a limit that is checked changes no result, if it compiles
    if test and "constexpr" in frame.code.text[node.start_byte : test.start_byte]:
        frame.need_constant(test, condition, "an `if constexpr`")
    passes, is_bounded = frame.passes, frame.is_bounded
    holds, fails = branches(condition)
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
        span = replace(variable.value, numbers=combine("*", variable.value.numbers, {2: EVERY}))
    elif test and (symbol := frame.code.of(test, "operator")) in ("<", "<="):
        span = frame.evaluate(test.child_by_field_name("right"))
        if symbol == "<=":
            span = replace(span, numbers=combine("*", span.numbers, {2: EVERY}))
    else:
        span = NOTHING
    at = variable.site if halves and loop.type != "for_statement" else frame.code.site(loop)
    variable.value = replace(span, role=Role.LADDER, at=at, name="" if halves else span.name)
    return True


@reads("for_statement")
def _for(frame: Frame, node: Node) -> None:
    field = node.child_by_field_name
    update, test = field("update"), field("condition")
    with frame.new_block():
        frame.evaluate(field("initializer"))
        frame.evaluate(test)
        if update and not _start_ladder(frame, node, frame.code.of(update), test):
            _note_stride(frame, update, field("initializer"))
        rounds = _FIVE_OR_SIX.fullmatch(frame.code.of(test))
        if rounds and (counter := frame.variables.get(rounds[1])):
            site = frame.code.site(node)
            counter.value = Value(role=Role.STEP, lanes=1 << int(rounds[2]), at=site)
        frame.evaluate(field("body"))


def _note_stride(frame: Frame, update: Node, initializer: Node | None) -> None:
    counter = frame.variables.get(frame.code.of(update, "left"))
    start = counter.value if counter else NOTHING
    step, symbol = frame.evaluate(update), frame.code.of(update, "operator")
    is_plain = step.numbers is not UNKNOWN and "+" not in frame.code.of(initializer)
    if symbol == "+=" and start.role in NUMBERS_THREADS and is_plain:
        frame.facts.add(Stride(*frame.where(update), start, step))


@reads("while_statement", "do_statement")
def _while(frame: Frame, node: Node) -> None:
    test, body = node.child_by_field_name("condition"), node.child_by_field_name("body")
    _start_ladder(frame, node, frame.code.of(node)[:600], test)
    frame.evaluate(test)
    frame.evaluate(body)


@reads("return_statement")
def _return(frame: Frame, node: Node) -> None:
    if given := next(parts(node), None):
        value = frame.evaluate(given)
        value = convert(frame, given, value, frame.returns_narrow or None, "the return type")
        site, head = frame.code.site(given), frame.function.head if frame.function else ""
        is_own = frame.last_builtin and "constexpr" in head  # one passed in is the caller's fault
        if is_own and value.origin and value.origin.kind is Kind.BUILTIN:
            frame.need_constant(given, value, "a constexpr function's result")
            value = replace(value, origin=frame.context.widths.copy_of(value.origin))
        passes = frame.passes & site.source.passes_at(site.line)
        frame.returns.append(Alternative(value, passes, site))


@reads("lambda_expression")
def _lambda(frame: Frame, node: Node) -> Value:
    body, declarator = node.child_by_field_name("body"), node.child_by_field_name("declarator")
    side = side_of_lambda(frame, node, body or node)
    inner = replace(frame, side=side, variables=dict(frame.variables), returns=[], returns_narrow=0)
    bind(inner, declarator.child_by_field_name("parameters") if declarator else None, None)
    inner.evaluate(body)
    return frame.context.widths.merge("", inner.returns, side is Side.HOST)

"""Which types have too few bits for a ballot, and what is passed to templates."""

from __future__ import annotations

import functools
import re

from msgspec.structs import replace

from ..facts import Narrowing
from ..grammar import Node, parts
from ..numbers import UNKNOWN, everywhere, truth
from ..outline import path_of
from ..passes import EVERY
from ..values import NOTHING, Kind, Role, Value
from ..vocabulary import NARROW_TYPES
from .frame import Frame
from .names import find, global_variable, read_name

__all__ = ["HANDLERS", "convert", "largest", "narrowness", "template_arguments"]

_NAMED = ("type_identifier", "identifier", "qualified_identifier", "template_type")
_NAME_BEFORE = re.compile(r"(\.|->)?\s*(template\s+)?\b([\w:]+)\s*$")
_UNSIGNED_32 = re.compile(r"unsigned(?: int)?|(?:std::)?(?:uint32_t|uint32|u32|uint)")


def narrowness(frame: Frame, node: Node | None) -> int | None:
    """The passes in which this is an integer type of 32 bits or fewer. None if it is deduced."""
    if node and node.type == "primitive_type":
        return _of_primitive(frame.code.of(node))
    if node and node.type == "type_descriptor":
        node = node.child_by_field_name("type")
    if node and node.type == "dependent_type":
        node = next(parts(node), None)
    if node is None or node.type in ("placeholder_type_specifier", "decltype"):
        return None
    text = " ".join(frame.code.of(node).split())
    if NARROW_TYPES.fullmatch(text.removeprefix("std::")):
        return EVERY
    if node.type not in _NAMED:
        return 0
    if local := frame.variables.get(text):
        return local.narrow or 0
    path = path_of(text)
    if "conditional_t" in path or "conditional" in path:
        return _chosen(frame, node)
    narrow = wide = 0
    program = frame.context.program
    is_macro = text in program.macros.by_name
    for macro, passes in program.macros_named(text, frame.viewpoint(node)) if is_macro else ():
        is_narrow = NARROW_TYPES.fullmatch(" ".join((macro.body or "").split()))
        narrow, wide = (narrow | passes, wide) if is_narrow else (narrow, wide | passes)
    for item, passes in find(frame, path, "type"):
        alias = global_variable(frame, item)
        own = (alias.narrow or 0) if alias else 0
        narrow, wide = narrow | passes & own, wide | passes & ~own
    return narrow & ~wide


@functools.cache
def _of_primitive(name: str) -> int:
    return EVERY if NARROW_TYPES.fullmatch(name) else 0


def _chosen(frame: Frame, node: Node) -> int:
    """Of std::conditional_t<condition, A, B>."""
    pending = [node]
    for part in pending:
        if part.type == "template_argument_list" and len(given := list(parts(part))) == 3:
            holds, fails = truth(frame.evaluate(given[0]).numbers)
            first, second = (narrowness(frame, one) or 0 for one in given[1:])
            return EVERY & (~holds | first) & (~fails | second)
        pending += parts(part)
    return 0


def convert(
    frame: Frame, node: Node, value: Value, narrow: int | None, into: str, is_explicit: bool = False
) -> Value:
    """The value once it has a type of this narrowness."""
    if narrow is None:
        return replace(value, narrow=0) if is_explicit and value.role is Role.NONE else value
    if value.role is Role.BALLOT and (lost := narrow & ~value.narrow):
        site, cards = frame.where(node)
        frame.facts.add(Narrowing(site, cards & lost, into, value, is_explicit))
    return value if value.narrow == narrow else replace(value, narrow=narrow)


def largest(frame: Frame, callee: Node) -> Value:
    """Of std::numeric_limits<T>::max."""
    pending = [callee]
    for part in pending:
        if part.type == "type_descriptor":
            is_full = _UNSIGNED_32.fullmatch(frame.code.of(part))
            numbers = everywhere(0xFFFFFFFF) if is_full else UNKNOWN
            return Value(numbers, narrow=narrowness(frame, part) or 0)
        pending += parts(part)
    return NOTHING


def _is_comparison(frame: Frame, listed: Node) -> bool:
    """The grammar takes `a < b && c > (d)` for a template and its arguments."""
    start = listed.start_byte
    before = _NAME_BEFORE.search(frame.code.text, max(0, start - 120), start)
    if not before or before[2] or before[3].startswith("std::"):
        return False
    if not before[1] and before[3] in frame.variables:
        return True
    known = frame.context.program.named(path_of(before[3])[-1], frame.source)
    if any(item.template for item, _ in known):
        return False
    return any(item.kind == "value" for item, _ in known) or any(
        part.type == "conditional_expression"
        or frame.code.of(part.child_by_field_name("operator")) in ("&&", "||", "and", "or")
        for part in parts(listed)
    )


def template_arguments(frame: Frame, node: Node | None) -> list[Value]:
    values = []
    for argument in parts(node):
        values.append(value := frame.evaluate(argument))
        origin = value.origin
        if node and origin and origin.kind is Kind.BUILTIN and not _is_comparison(frame, node):
            frame.need_constant(argument, value, "a template argument")  # here, and not again
            values[-1] = replace(value, origin=frame.context.widths.copy_of(origin))
    return values


def _template_argument_list(frame: Frame, node: Node) -> Value:
    template_arguments(frame, node)
    return NOTHING


def _type_descriptor(frame: Frame, node: Node) -> Value:
    """Among a template's arguments, the grammar takes any name, or call of one, for a type."""
    inner, declarator = node.child_by_field_name("type"), node.child_by_field_name("declarator")
    if inner is None or inner.type not in ("type_identifier", "qualified_identifier"):
        return frame.evaluate(inner)
    if declarator and declarator.type == "abstract_function_declarator":
        return frame.context.handlers["call without arguments"](frame, inner)
    if inner.type == "qualified_identifier":
        return frame.evaluate(inner)
    name = frame.code.of(inner)
    local = frame.variables.get(name)
    return local.value if local else read_name(frame, inner, (name,))


HANDLERS = {
    "template_argument_list": _template_argument_list,
    "type_descriptor": _type_descriptor,
}

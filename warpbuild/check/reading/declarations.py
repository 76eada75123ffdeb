"""Declarations of variables, constants, types and parameters, in functions or outside them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ..facts import Cached, HostUse
from ..grammar import Node, parts
from ..numbers import HARDWARE, UNKNOWN
from ..outline import declared, path_of
from ..passes import CARDS, EVERY
from ..values import NOTHING, Alternative, Kind, Origin, Role, SharedArray, Value
from ..vocabulary import names_width
from .frame import Frame, Given, Side, Variable, reads
from .intrinsics import read_type
from .names import convert, narrowness, read_identifier, read_type_or_name
from .storage import name_split

__all__ = ["bind"]

_NAMED_TYPES = ("type_identifier", "qualified_identifier", "template_type")


def _type_name(frame: Frame, node: Node | None) -> str:
    if node and node.type == "type_descriptor":
        node = node.child_by_field_name("type")
    return path_of(frame.code.of(node))[-1] if node and node.type in _NAMED_TYPES else ""


def _sizes(frame: Frame, around: Sequence[Node]) -> list[Value | None]:
    sizes: list[Value | None] = []
    for part in reversed(around):
        if part.type == "array_declarator":
            bound = part.child_by_field_name("size")
            sizes.append(frame.evaluate(bound) if bound else None)
            frame.need_constant(bound or part, sizes[-1] or NOTHING, "an array's size")
    return sizes


def _initial(frame: Frame, node: Node, declarator: Node) -> tuple[Node, Value] | None:
    given = declarator.child_by_field_name("value") or node.child_by_field_name("default_value")
    if given:
        return given, frame.evaluate(given)
    if declarator.type != "function_declarator" or frame.block is None:
        return None
    # The grammar takes `dim3 block(A, B)` for the declaration of a function.
    values = []
    for parameter in parts(declarator.child_by_field_name("parameters")):
        values.append(read_type_or_name(frame, parameter))
        if factor := declared(parameter.child_by_field_name("declarator"))[0]:  # `A * B`
            read_identifier(frame, factor)
            values[-1] = replace(values[-1], numbers=UNKNOWN)
    return (declarator, values[0]) if values else None


@reads("declaration", "field_declaration")
def _declaration(frame: Frame, node: Node) -> None:
    code, declarators = frame.code, node.children_by_field_name("declarator")
    specifier = node.child_by_field_name("type")
    end = declarators[0].start_byte if declarators else node.end_byte
    words = code.qualified[node.start_byte : end]
    read_type(frame, specifier)
    narrow, type_name = narrowness(frame, specifier), _type_name(frame, specifier)
    is_outside = frame.block is None and node.type != "field_declaration"
    for declarator in declarators:
        name, around = declared(declarator)
        sizes = _sizes(frame, around) if around else []
        spelled, site = path_of(code.of(name))[-1], code.site(name or node)
        variable = Variable(spelled, NOTHING, site, narrow, type_name, frame.block)
        variable.is_static = "static" in words or "thread_local" in words or is_outside
        variable.is_constant, variable.is_array = "const" in words, bool(sizes)
        if initial := _initial(frame, node, declarator):
            _initialise(frame, variable, *initial, "constexpr" in words, code.of(specifier))
        elif sizes and "__shared__" in words:
            variable.value = Value(array=SharedArray(variable.name, code.site(node), sizes))
        elif narrow:
            variable.value = Value(narrow=narrow)
        frame.variables[variable.name] = variable


def _initialise(
    frame: Frame, variable: Variable, node: Node, value: Value, is_constexpr: bool, type_: str
) -> None:
    widths, name, origin = frame.context.widths, variable.name, value.origin
    if type_ == "bool":
        value = replace(value, role=Role.BOUND if value.role is Role.BOUND else Role.NONE)
    value = convert(frame, node, value, variable.narrow, f"`{type_} {name}`")
    site, is_table = (
        frame.code.site(node),
        variable.is_array or re.search("vector|array|map", type_),
    )
    if origin and origin.kind is Kind.BUILTIN and (is_constexpr or variable.is_static):
        frame.need_constant(node, value, "a constant's value")
        value = replace(value, origin=widths.copy_of(origin))
    if origin and origin.kind is Kind.QUERY and is_constexpr:  # so it was no query
        value = replace(value, origin=widths.intern(Origin(Kind.PARAMETER, origin.name)))
    elif origin and origin.kind is Kind.QUERY and variable.is_static and not is_table:
        frame.facts.add(Cached(variable.site or site, frame.where(node)[1], name, origin))
        value = replace(value, origin=widths.intern(Origin(Kind.PARAMETER, name)))  # said once
    if variable.is_array or (variable.is_global and not variable.is_constant and not origin):
        value = Value(narrow=value.narrow)  # anyone may change it
    if variable.is_global:  # whoever looks it up merges its definitions
        variable.value = value
        return
    name_split(frame, name, value)
    passes = frame.passes & site.source.passes_at(site.line)
    earlier = frame.variables.get(name)
    if earlier and earlier.block is frame.block:  # in another arm of an #if
        variable.alternatives = earlier.alternatives
    variable.alternatives += (Alternative(value, passes, site),)
    if len(variable.alternatives) == 1 and value.numbers is UNKNOWN:
        variable.value = value if value is NOTHING else replace(value, name=name, defined=site)
    else:
        variable.value = widths.merge(name, variable.alternatives, frame.side is Side.HOST)
        if variable.value.origin is not value.origin:
            variable.value = replace(variable.value, at=site)


@reads("enumerator")
def _enumerator(frame: Frame, node: Node) -> None:
    name, given = frame.code.of(node, "name"), node.child_by_field_name("value")
    variable = Variable(name, NOTHING, frame.code.site(node), block=frame.block, is_constant=True)
    if given:
        _initialise(frame, variable, given, frame.evaluate(given), True, "enum")
    frame.variables[name] = variable


@reads("alias_declaration", "type_definition")
def _alias(frame: Frame, node: Node) -> None:
    target = node.child_by_field_name("type")
    name = node.child_by_field_name("name") or declared(node.child_by_field_name("declarator"))[0]
    read_type(frame, target)
    narrow, spelled = narrowness(frame, target) or 0, frame.code.of(name)
    site = frame.code.site(node)
    passes, earlier = site.source.passes_at(site.line), frame.variables.get(spelled)
    if earlier and earlier.block is frame.block:  # in another arm of an #if
        narrow = narrow & passes | (earlier.narrow or 0) & ~passes
    type_name = _type_name(frame, target)
    frame.variables[spelled] = Variable(spelled, NOTHING, site, narrow, type_name, frame.block)


def bind(
    frame: Frame, parameters: Node | None, given: Given | None, caller: Frame | None = None
) -> None:
    """Declares parameters. With no caller, one that is named as a width may be either."""
    is_template = parameters is not None and parameters.type == "template_parameter_list"
    for index, parameter in enumerate(parts(parameters)):
        field = parameter.child_by_field_name
        node, around = declared(field("declarator") or field("name"))
        if parameter.type == "type_parameter_declaration":
            node = next(parts(parameter), None)
        if node is None:
            continue
        name, value, specifier = frame.code.of(node), NOTHING, field("type")
        narrow = narrowness(frame, specifier) if specifier else 0
        if given is not None and index < len(given):
            value, argument = given[index]
            if caller and not around:
                value = convert(caller, argument, value, narrow, f"the parameter `{name}`")
            if value.role is Role.BALLOT and narrow == EVERY:  # the fault is the caller's
                value, narrow = NOTHING, None
        elif default := field("default_value"):
            value = frame.evaluate(default)
            if is_template:
                frame.need_constant(default, value, "a template argument")
            if is_template and given is not None:
                value = frame.context.widths.argument(value, frame.code.site(default))
            value = value if given is not None or (value.origin and is_template) else NOTHING
        if value.numbers is UNKNOWN and not value.origin and names_width(name):
            value = Value(HARDWARE, frame.context.widths.intern(Origin(Kind.PARAMETER, name)))
        if narrow is not None and narrow != value.narrow:
            value = replace(value, narrow=narrow, at=None if narrow else value.at)
        site, type_name = frame.code.site(node), _type_name(frame, specifier)
        if value is not NOTHING and (narrow or not value.name):
            value = replace(value, name=name, defined=site)
        frame.variables[name] = Variable(name, value, site, narrow, type_name)


@reads("template_parameter_list")
def _template_parameters(frame: Frame, node: Node) -> None:
    bind(frame, node, None)


@reads("static_assert_declaration")
def _static_assert(frame: Frame, node: Node) -> None:
    """One that limits the width is no use of it, and rules out the other cards below it."""
    before = set(frame.facts.of(HostUse))
    condition = node.child_by_field_name("condition")
    value = frame.evaluate(condition)
    frame.need_constant(condition or node, value, "a static_assert")
    for use in set(frame.facts.of(HostUse)) - before:
        frame.facts.remove(use)
    if value.origin and value.origin.kind in (Kind.TARGET, Kind.PARAMETER):
        frame.passes &= EVERY & ~(value.numbers.get(0, 0) & CARDS)

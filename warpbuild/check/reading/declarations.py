"""Declarations of variables, constants, types and parameters, in functions or outside them."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from msgspec.structs import replace

from ..facts import Cached, HostUse
from ..grammar import Node, parts
from ..numbers import HARDWARE, UNKNOWN
from ..outline import declared, path_of
from ..passes import CARDS, EVERY
from ..values import NOTHING, Kind, Origin, Role, SharedArray, Value
from ..vocabulary import names_width
from ..widths import Alternative
from .counts import counted_on_host, names_warp_count, note_block
from .frame import Frame, Side, Variable
from .intrinsics import note_collective
from .names import read_name
from .operators import first_of
from .storage import name_split
from .types import convert, narrowness

__all__ = ["HANDLERS", "bind"]

_PLAIN_PARAMETER = re.compile(
    r"(?:const )?(?:float|double|half|void|bool|[A-Z]|class|typename|u?int64_t|size_t"
    r"|(int|unsigned|u?int32_t))\b[\s*&]+(?!(?:int|long|short|char|const)$)(\w+)"
)
_NO_COUNT = re.compile(r"(?:const )?(?:(?:float|double)\b[\s*&]+|[A-Z]\s*\*\s*)(\w+)\s*=")
_THREAD_NUMBER = re.compile(r"tidx?|thread_?[iI]dx?")
_COLLECTIVE = re.compile(r"(?:cub::Warp(?:Reduce|Scan)|rocprim::warp_(?:reduce|scan|sort))\s*<")
_LISTS = ("argument_list", "initializer_list")
_NAMED_TYPES = ("type_identifier", "qualified_identifier", "template_type")


def _type_name(frame: Frame, node: Node | None) -> str:
    if node and node.type == "type_descriptor":
        node = node.child_by_field_name("type")
    return path_of(frame.code.of(node))[-1] if node and node.type in _NAMED_TYPES else ""


def _read_type(frame: Frame, node: Node | None) -> None:
    """For the constants among its template arguments, or in its body."""
    if node and node.named_child_count and ("<" in (text := frame.code.of(node)) or "{" in text):
        frame.evaluate(node)
        if found := _COLLECTIVE.search(text):
            bracket = node.start_byte + found.end()
            listed = node.named_descendant_for_byte_range(bracket - 1, bracket)
            _read_collective(frame, node, list(parts(listed)))


def _read_collective(frame: Frame, node: Node, arguments: Sequence[Node]) -> None:
    width = frame.evaluate(arguments[1]) if len(arguments) > 1 else None
    if width is None or width.numbers is not UNKNOWN:
        note_collective(frame, node, width)


def _sizes(frame: Frame, around: Sequence[Node]) -> list[Value | None]:
    sizes: list[Value | None] = []
    for part in reversed(around):
        if part.type == "array_declarator":
            bound = part.child_by_field_name("size")
            frame.in_bound = bound is not None and "/" not in frame.code.of(bound)
            sizes.append(frame.evaluate(bound) if bound else None)
            frame.in_bound = False
            frame.need_constant(bound or part, sizes[-1] or NOTHING, "an array's size")
    return sizes


def _initial(frame: Frame, node: Node, declarator: Node) -> tuple[Node, Value] | None:
    given = declarator.child_by_field_name("value") or node.child_by_field_name("default_value")
    if given:
        is_real = frame.code.of(node.child_by_field_name("type")) in ("float", "double")
        is_no_count = is_real or frame.code.text[declarator.start_byte] == "*"
        if is_no_count and not frame.may_matter(given):
            return None
        if frame.code.of(node.child_by_field_name("type")) == "dim3" and given.type in _LISTS:
            note_block(frame, given, extents := [frame.evaluate(part) for part in parts(given)])
            return given, first_of(extents)
        return given, frame.evaluate(given)
    if declarator.type != "function_declarator" or frame.block is None:
        return None
    # The grammar takes `dim3 block(A, B)` for the declaration of a function.
    values = []
    for parameter in parts(declarator.child_by_field_name("parameters")):
        if (name := parameter.child_by_field_name("type")) and name.type in _NAMED_TYPES:
            local = frame.variables.get(frame.code.of(name))
            inner = parameter.child_by_field_name("declarator")
            if inner and inner.type == "abstract_function_declarator":
                values.append(frame.context.handlers["call without arguments"](frame, name))
            else:
                path = path_of(frame.code.of(name))
                values.append(local.value if local else read_name(frame, name, path))
            if inner and (factor := declared(inner)[0]):  # `A * B`
                frame.context.handlers["identifier"](frame, factor)
                values[-1] = replace(values[-1], numbers=UNKNOWN)
    return (declarator, values[0]) if values else None


def _declaration(frame: Frame, node: Node) -> Value:
    code, declarators = frame.code, node.children_by_field_name("declarator")
    plain = _NO_COUNT.match(code.text, node.start_byte) if frame.block is not None else None
    if plain and len(declarators) == 1 and not frame.may_matter(node):
        frame.variables[plain[1]] = Variable(plain[1], NOTHING, narrow=0, block=frame.block)
        return NOTHING
    specifier = node.child_by_field_name("type")
    end = declarators[0].start_byte if declarators else node.end_byte
    words = code.qualified[node.start_byte : end]
    _read_type(frame, specifier)
    narrow, type_name = narrowness(frame, specifier), _type_name(frame, specifier)
    is_member = node.type == "field_declaration"
    for declarator in declarators:
        name, around = declared(declarator)
        sizes = _sizes(frame, around) if around else []
        variable = Variable(
            path_of(code.of(name))[-1], NOTHING, code.site(name or node), narrow, type_name,
            is_static="static" in words or "thread_local" in words,
            is_global=frame.block is None,
            is_constant="const" in words,
            is_array=bool(sizes),
            block=frame.block,
        )  # fmt: skip
        variable.is_static |= variable.is_global and not is_member
        if initial := _initial(frame, node, declarator):
            _initialise(frame, variable, *initial, "constexpr" in words, code.of(specifier))
        elif sizes and "__shared__" in words:
            variable.value = Value(array=SharedArray(variable.name, code.site(node), sizes))
        elif narrow:
            variable.value = Value(narrow=narrow)
        frame.variables[variable.name] = variable
    for child in node.named_children if is_member else ():
        if child.type == "bitfield_clause":
            frame.need_constant(child, frame.evaluate(next(parts(child), None)), "a bit-field")
    return NOTHING


def _initialise(
    frame: Frame, variable: Variable, node: Node, value: Value, is_constexpr: bool, type_: str
) -> None:
    widths, name, origin = frame.context.widths, variable.name, value.origin
    if type_ == "bool":
        value = replace(value, role=Role.BOUND if value.role is Role.BOUND else Role.NONE)
    value = convert(frame, node, value, variable.narrow, f"`{type_} {name}`")
    site = frame.code.site(node)
    if value.divisor and not origin and frame.side is Side.HOST and names_warp_count(name):
        value = counted_on_host(frame, node, value, value.divisor)
        origin = value.origin
    if origin and origin.kind is Kind.BUILTIN and (is_constexpr or variable.is_static):
        frame.need_constant(node, value, "a constant's value")
        value = replace(value, origin=widths.copy_of(origin))
    if origin and origin.kind is Kind.QUERY and is_constexpr:  # so it was no query
        value = replace(value, origin=widths.intern(Origin(Kind.PARAMETER, origin.name)))
    elif origin and origin.kind is Kind.QUERY and variable.is_static and not variable.is_array:
        is_table = re.search(r"vector|array|map", type_) or "[" in frame.code.of(node)[1:20]
        if not is_table or node.type == "call_expression":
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
    if value is NOTHING and len(variable.alternatives) == 1:
        return
    if len(variable.alternatives) == 1 and value.numbers is UNKNOWN:
        variable.value = replace(value, name=name, defined=site)
        return
    variable.value = widths.merge(name, variable.alternatives, frame.side is Side.HOST)
    born = variable.value.origin
    variable.is_width_source = bool(born and born.name == name and born is not origin)
    if born and variable.is_width_source:
        born.is_local = True
        variable.value = replace(variable.value, at=site)


def _enumerator(frame: Frame, node: Node) -> Value:
    name, given = frame.code.of(node.child_by_field_name("name")), node.child_by_field_name("value")
    variable = Variable(name, NOTHING, frame.code.site(node), None, "", False, frame.block is None)
    variable.is_constant, variable.block = True, frame.block
    if given:
        _initialise(frame, variable, given, frame.evaluate(given), True, "enum")
    frame.variables[name] = variable
    return NOTHING


def _alias(frame: Frame, node: Node) -> Value:
    target, value = node.child_by_field_name("type"), NOTHING
    name = node.child_by_field_name("name") or declared(node.child_by_field_name("declarator"))[0]
    if _type_name(frame, target) in ("integral_constant", "Int", "Number", "number", "constant"):
        value = _last_argument(frame, target)
    else:
        _read_type(frame, target)
    narrow, spelled = narrowness(frame, target) or 0, frame.code.of(name)
    site = frame.code.site(node)
    passes, earlier = site.source.passes_at(site.line), frame.variables.get(spelled)
    if earlier and earlier.block is frame.block:
        narrow = narrow & passes | (earlier.narrow or 0) & ~passes
    frame.variables[spelled] = Variable(
        spelled, value, site, narrow, _type_name(frame, target), block=frame.block
    )
    return NOTHING


def _last_argument(frame: Frame, node: Node | None) -> Value:
    pending = list(parts(node))
    for part in pending:
        if part.type == "template_argument_list" and (given := list(parts(part))):
            frame.need_constant(
                given[-1], value := frame.evaluate(given[-1]), "a template argument"
            )
            return value
        pending += parts(part)
    return NOTHING


@functools.lru_cache(4096)
def _plain_parameter(text: str) -> tuple[str, int] | None:
    """The name and narrowness of one that needs no look-up, and whose name says nothing."""
    found = _PLAIN_PARAMETER.fullmatch(text)
    if not found or _THREAD_NUMBER.fullmatch(found[2]) or names_width(found[2]):
        return None
    return found[2], EVERY if found[1] else 0


def _bind_plain(frame: Frame, parameter: Node, name: str, narrow: int) -> None:
    site = frame.code.site(parameter) if narrow else None
    value = Value(narrow=narrow, name=name, defined=site) if narrow else NOTHING
    frame.variables[name] = Variable(name, value, site, narrow)


def bind(
    frame: Frame, parameters: Node | None, given: Sequence[tuple[Value, Node]] | None,
    caller: Frame | None = None,
) -> None:  # fmt: skip
    """Declares parameters. With no caller, one that is named as a width may be either."""
    if parameters is None:
        return
    is_template = parameters.type == "template_parameter_list"
    for index, parameter in enumerate(parts(parameters)):
        if given is None and (plain := _plain_parameter(frame.code.of(parameter))):
            _bind_plain(frame, parameter, *plain)
            continue
        field = parameter.child_by_field_name
        node, around = declared(field("declarator") or field("name"))
        if parameter.type == "type_parameter_declaration":
            node = next(parts(parameter), None)
        if node is None:
            continue
        name, value = frame.code.of(node), NOTHING
        specifier = field("type")
        narrow = narrowness(frame, specifier) if specifier else 0
        default = field("default_value")
        if given is not None and index < len(given):
            value, argument = given[index]
            if frame.code.of(specifier) == "bool":
                value = replace(value, role=Role.NONE)
            if caller and not around:
                value = convert(caller, argument, value, narrow, f"the parameter `{name}`")
            if (
                value.role is Role.BALLOT and narrow == EVERY
            ):  # the caller's fault, not the callee's
                value, narrow = NOTHING, None
        elif default:
            value = frame.evaluate(default)
            if is_template:
                frame.need_constant(default, value, "a template argument")
            if is_template and given is not None:
                value = frame.context.widths.argument(value, frame.code.site(default))
            value = value if given is not None or (value.origin and is_template) else NOTHING
        if value is NOTHING and given is None and _THREAD_NUMBER.fullmatch(name):
            value = Value(role=Role.THREAD)
        if value.numbers is UNKNOWN and not value.origin and names_width(name):
            value = Value(HARDWARE, frame.context.widths.intern(Origin(Kind.PARAMETER, name)))
        if narrow is not None and narrow != value.narrow:
            value = replace(value, narrow=narrow, at=None if narrow else value.at)
        site = frame.code.site(node)
        if value is not NOTHING and (narrow or not value.name):
            value = replace(value, name=name, defined=site)
        frame.variables[name] = Variable(name, value, site, narrow, _type_name(frame, specifier))


def _template_parameters(frame: Frame, node: Node) -> Value:
    bind(frame, node, None)
    return NOTHING


def _static_assert(frame: Frame, node: Node) -> Value:
    """One that limits the width is no use of it, and rules out the other cards below it."""
    before = set(frame.facts.of(HostUse))
    condition = node.child_by_field_name("condition")
    value = frame.evaluate(condition)
    frame.need_constant(condition or node, value, "a static_assert")
    for use in set(frame.facts.of(HostUse)) - before:
        frame.facts.remove(use)
    if value.origin and value.origin.kind in (Kind.TARGET, Kind.PARAMETER):
        frame.passes &= EVERY & ~(value.numbers.get(0, 0) & CARDS)
    return NOTHING


HANDLERS = {
    "declaration": _declaration,
    "field_declaration": _declaration,
    "enumerator": _enumerator,
    "alias_declaration": _alias,
    "type_definition": _alias,
    "template_parameter_list": _template_parameters,
    "static_assert_declaration": _static_assert,
}

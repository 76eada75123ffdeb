"""Members, elements and assignments: where values are kept."""

from __future__ import annotations

from msgspec.structs import replace

from ..facts import Cached, SharedIndex
from ..grammar import Node
from ..numbers import UNKNOWN
from ..passes import EVERY
from ..values import NOTHING, Kind, Role, Value
from ..vocabulary import names_width
from .frame import Frame, Side, Variable, reads
from .names import convert, read_name, variable_named

__all__ = ["assign", "name_split", "queried"]


def queried(frame: Frame, node: Node, name: str) -> Value:
    return frame.context.widths.hardware(Kind.QUERY, name, frame.code.site(node))


def _properties(frame: Frame, node: Node, owner: Node | None) -> Value:
    value = queried(frame, node, " ".join(frame.code.of(node).split()))
    kept = frame.variables.get(frame.code.of(owner))
    if kept and kept.is_static and kept.site and value.origin:
        frame.facts.add(Cached(kept.site, frame.where(node)[1], kept.name, value.origin))
    return value


@reads("field_expression")
def _field(frame: Frame, node: Node) -> Value:
    owner, member = node.child_by_field_name("argument"), node.child_by_field_name("field")
    name, owner_name = frame.code.of(member), frame.code.of(owner)
    if owner_name == "threadIdx":
        return Value(role=Role.THREAD, narrow=EVERY) if name == "x" else NOTHING
    if owner_name == "blockDim" and name == "x":
        return Value(role=Role.BLOCK)
    if name == "warpSize":
        return _properties(frame, node, owner)
    variable, value = frame.variables.get(owner_name), NOTHING
    if variable is None:
        frame.evaluate(owner)
    elif variable.type_name and name in frame.context.program.relevant:
        value = read_name(frame, node, (variable.type_name, name))
    is_named = names_width(name) or (frame.side is Side.HOST and names_width(f"{name}_size"))
    if is_named and value.numbers is UNKNOWN and not value.origin:
        return frame.context.widths.hardware(Kind.PARAMETER, name)  # a handle's copy of a query
    return value


@reads("subscript_expression")
def _subscript(frame: Frame, node: Node) -> Value:
    indices = []
    array: Node | None = node
    while array is not None and array.type == "subscript_expression":
        indices.append(frame.evaluate(array.child_by_field_name("indices")))
        array = array.child_by_field_name("argument")
    variable = frame.variables.get(frame.code.of(array))
    if variable is None:
        frame.evaluate(array)
        return NOTHING
    if shared := variable.value.array:
        used, cards = frame.where(node)
        for axis, index in enumerate(indices[::-1][: len(shared.sizes)]):
            if index.role is Role.WARP or (index.role is Role.LANE and not frame.is_bounded):
                frame.facts.add(SharedIndex(shared.site, cards, shared, axis, index, used))
    return Value(narrow=variable.narrow) if variable.narrow else NOTHING


@reads("pointer_expression")
def _pointer(frame: Frame, node: Node) -> Value:
    value = frame.evaluate(node.child_by_field_name("argument"))
    return Value(narrow=value.narrow) if value.narrow else NOTHING


def assign(frame: Frame, node: Node, variable: Variable, value: Value) -> None:
    value = convert(frame, node, value, variable.narrow, f"`{variable.name}`")
    site, cards = frame.where(node)
    origin = value.origin
    is_kept = variable.is_static and frame.function and frame.function.name
    if origin and origin.kind is Kind.QUERY and is_kept:
        at = site if variable.is_global else variable.site or site
        frame.facts.add(Cached(at, cards, variable.name, origin))
    if variable.is_global:
        return
    name_split(frame, variable.name, value)
    if not (origin and origin.kind is Kind.QUERY) and variable.value.numbers is not UNKNOWN:
        value = replace(value, numbers=UNKNOWN)  # it may be in a branch
    variable.value = replace(value, name=variable.name, defined=site)


def name_split(frame: Frame, name: str, value: Value) -> None:
    is_split = value.role in (Role.LANE, Role.WARP, Role.GROUP_LANE, Role.GROUP)
    if is_split and (split := frame.facts.split_behind(value)):
        split.name = split.name or name


@reads("assignment_expression")
def _assignment(frame: Frame, node: Node) -> Value:
    left, symbol = node.child_by_field_name("left"), frame.code.of(node, "operator")
    value = frame.evaluate(node.child_by_field_name("right"))
    variable = frame.variables.get(
        frame.code.of(left).removesuffix(".x")
    )  # a dim3 stands for its x
    is_kept = value.role is Role.BALLOT or (value.origin and value.origin.kind is Kind.QUERY)
    if variable is None and is_kept:
        variable = variable_named(frame, left)
    if variable is None:
        narrow = frame.evaluate(left).narrow
        if value.role is Role.BALLOT:
            convert(frame, node, value, narrow, f"`{' '.join(frame.code.of(left).split())}`")
    elif symbol == "=" or (symbol in ("|=", "^=") and value.role is Role.BALLOT):
        assign(frame, node, variable, value)
    elif variable.value.role is not Role.LADDER and variable.value is not NOTHING:
        keeps_role = variable.value.role is Role.BALLOT and symbol != ">>="
        role = Role.BALLOT if keeps_role else Role.NONE
        variable.value = replace(variable.value, numbers=UNKNOWN, role=role)
    return value


@reads("update_expression")
def _update(frame: Frame, node: Node) -> None:
    argument = node.child_by_field_name("argument")
    if variable := frame.variables.get(frame.code.of(argument)):
        variable.value = Value(narrow=variable.value.narrow)
    else:
        frame.evaluate(argument)

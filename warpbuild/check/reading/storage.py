"""Members, elements and assignments: where values are kept."""

from __future__ import annotations

import re

from msgspec.structs import replace

from ..facts import Cached, DeviceZero, SharedIndex
from ..grammar import Node
from ..numbers import UNKNOWN
from ..passes import CARDS, EVERY
from ..values import NOTHING, Kind, Role, Value
from ..vocabulary import names_width, words_of
from ..widths import Alternative
from .devices import works_with_another_device
from .frame import Frame, Side, Variable
from .names import read_name, variable_named
from .types import convert

__all__ = ["HANDLERS", "assign", "name_split", "queried"]

_BLOCK = Value(role=Role.BLOCK)
_IS_SET = re.compile(r"\s*[-+*|&]?=(?!=)")
_NAMES_DEVICE = re.compile(r"\b(dev|device|gpu|ordinal)\b")


def queried(frame: Frame, node: Node, name: str) -> Value:
    return frame.context.widths.hardware(Kind.QUERY, name, frame.code.site(node))


def _properties(frame: Frame, node: Node, owner: Node | None) -> Value:
    value = queried(frame, node, " ".join(frame.code.of(node).split()))
    variable = variable_named(frame, owner)
    if (
        variable
        and value.origin
        and (variable.narrow is None or "prop" in variable.type_name.lower())
    ):
        site, cards = frame.where(node)
        if variable.is_static and not variable.is_global and not _tracks_device(frame):
            frame.facts.add(Cached(variable.site or site, cards, variable.name, value.origin))
        elif variable.is_global and variable.holds_device_zero:
            frame.facts.add(Cached(site, cards, variable.name, value.origin))
        elif variable.holds_device_zero and variable.value.at:
            frame.facts.add(
                DeviceZero(variable.value.at, cards, works_with_another_device(frame, node))
            )
    properties = variable.value if variable else frame.evaluate(owner)
    if properties.role is Role.DEVICE_ZERO and not (variable and variable.is_static):
        site, cards = frame.where(node)
        frame.facts.add(DeviceZero(properties.at or site, cards, is_for_another=True))
    return value


def _field(frame: Frame, node: Node) -> Value:
    owner, member = node.child_by_field_name("argument"), node.child_by_field_name("field")
    name, owner_name = frame.code.of(member), frame.code.of(owner)
    if owner_name == "threadIdx":
        return Value(role=Role.THREAD, narrow=EVERY) if name == "x" else NOTHING
    if owner_name == "blockDim" and name == "x":
        return _BLOCK
    if owner_name in ("blockIdx", "blockDim", "gridDim"):
        return NOTHING
    if name == "warpSize":
        return _properties(frame, node, owner)
    variable, value = frame.variables.get(owner_name), NOTHING
    if owner_name == "this":
        return read_name(frame, node, (name,))
    if variable is None:
        frame.evaluate(owner)
    elif variable.type_name and name in frame.context.program.relevant:
        value = read_name(frame, node, (variable.type_name, name))
    is_named = names_width(name) or (frame.side is Side.HOST and names_width(f"{name}_size"))
    if is_named and value.numbers is UNKNOWN and not value.origin:
        return frame.context.widths.hardware(Kind.PARAMETER, name)  # a handle's copy of a query
    return value


def _subscript(frame: Frame, node: Node) -> Value:
    indices = []
    array: Node | None = node
    while array is not None and array.type == "subscript_expression":
        indices.append(frame.evaluate(array.child_by_field_name("indices")))
        array = array.child_by_field_name("argument")
    variable = frame.variables.get(frame.code.of(array))
    if variable is None and any(index.role in (Role.LANE, Role.WARP) for index in indices):
        variable = variable_named(frame, array)
    if variable is None:
        frame.evaluate(array)
        return NOTHING
    if shared := variable.value.array:
        used, cards = frame.where(node)
        for axis, index in enumerate(indices[::-1][: len(shared.sizes)]):
            if index.role in (Role.LANE, Role.WARP):
                is_written = bool(_IS_SET.match(frame.code.text, node.end_byte))
                access = shared, axis, index, used, frame.is_bounded, is_written
                frame.facts.add(SharedIndex(shared.site, cards, *access))
    return Value(narrow=variable.narrow) if variable.narrow else NOTHING


def _pointer(frame: Frame, node: Node) -> Value:
    value = frame.evaluate(node.child_by_field_name("argument"))
    return Value(narrow=value.narrow) if value.narrow else NOTHING


def _tracks_device(frame: Frame) -> bool:
    """Whether the function also remembers which device it asked."""
    return any(
        variable.is_static and _NAMES_DEVICE.search(" ".join(words_of(variable.name)))
        and not names_width(variable.name) and variable.narrow and not variable.is_constant
        for variable in frame.variables.values()
    )  # fmt: skip


def assign(frame: Frame, node: Node, variable: Variable, value: Value) -> None:
    value = convert(frame, node, value, variable.narrow, f"`{variable.name}`")
    site, cards = frame.where(node)
    origin = value.origin
    is_kept = variable.is_static and frame.function and frame.function.name
    if origin and origin.kind is Kind.QUERY and is_kept and not _tracks_device(frame):
        at = site if variable.is_global else variable.site or site
        frame.facts.add(Cached(at, cards, variable.name, origin))
    if variable.is_global:
        return
    name_split(frame, variable.name, value)
    old, passes = variable.value, site.source.passes_at(site.line)
    if passes & CARDS != CARDS and value.numbers is not UNKNOWN:  # one vendor's own value
        arms = [Alternative(value, passes, site), Alternative(old, EVERY & ~passes, site)]
        value = frame.context.widths.merge(variable.name, arms, frame.side is Side.HOST)
        if value.origin and value.origin.site == site:
            variable.is_width_source = value.origin.is_local = True
    elif not (origin and origin.kind is Kind.QUERY) and old.numbers is not UNKNOWN:
        value = replace(value, numbers=UNKNOWN)  # it may be in a branch
    variable.value = replace(value, name=variable.name, defined=site)


def name_split(frame: Frame, name: str, value: Value) -> None:
    is_split = value.role in (Role.LANE, Role.WARP, Role.GROUP_LANE, Role.GROUP)
    if is_split and (split := frame.facts.split_behind(value)):
        split.name = split.name or name


def _assignment(frame: Frame, node: Node) -> Value:
    left, operator = node.child_by_field_name("left"), node.child_by_field_name("operator")
    value, symbol = frame.evaluate(node.child_by_field_name("right")), frame.code.of(operator)
    variable = frame.variables.get(frame.code.of(left))
    if left and variable is None and (extents := _extents_of(frame, left)):
        _set_extent(frame, node, extents, value if symbol == "=" else NOTHING)
        return value
    is_kept = value.role is Role.BALLOT or (value.origin and value.origin.kind is Kind.QUERY)
    if variable is None and is_kept:
        variable = variable_named(frame, left)
    if variable is None:
        narrow = frame.evaluate(left).narrow
        if value.role is Role.BALLOT:
            narrow = narrow or _member_narrowness(frame, left)
            convert(frame, node, value, narrow, f"`{' '.join(frame.code.of(left).split())}`")
    elif symbol == "=" or (symbol in ("|=", "^=") and value.role is Role.BALLOT):
        assign(frame, node, variable, value)
    elif variable.value.role is not Role.LADDER and variable.value is not NOTHING:
        keeps_role = variable.value.role is Role.BALLOT and symbol != ">>="
        role = Role.BALLOT if keeps_role else Role.NONE
        variable.value = replace(variable.value, numbers=UNKNOWN, role=role, is_masked=True)
    return value


def _extents_of(frame: Frame, member: Node) -> Variable | None:
    """The `dim3` whose `x` this is."""
    owner, _, name = frame.code.of(member).partition(".")
    variable = frame.variables.get(owner) if name == "x" else None
    return variable if variable and variable.type_name == "dim3" else None


def _set_extent(frame: Frame, node: Node, extents: Variable, value: Value) -> None:
    around = node.parent.parent if node.parent else None
    if extents.block is not frame.block or not around or around.type != "compound_statement":
        value = replace(value, numbers=UNKNOWN)  # it may be in a branch
    elif frame.code.source.passes_at(frame.code.site(node).line) & CARDS == CARDS:
        extents.value = NOTHING
    assign(frame, node, extents, value)


def _member_narrowness(frame: Frame, node: Node | None) -> int:
    if node is None or node.type != "field_expression":
        return 0
    owner = frame.variables.get(frame.code.of(node.child_by_field_name("argument")))
    name = frame.code.of(node.child_by_field_name("field"))
    return read_name(frame, node, (owner.type_name, name)).narrow if owner else 0


def _update(frame: Frame, node: Node) -> Value:
    argument = node.child_by_field_name("argument")
    if variable := frame.variables.get(frame.code.of(argument)):
        variable.value = Value(narrow=variable.value.narrow)
    else:
        frame.evaluate(argument)
    return NOTHING


HANDLERS = {
    "field_expression": _field,
    "subscript_expression": _subscript,
    "pointer_expression": _pointer,
    "assignment_expression": _assignment,
    "update_expression": _update,
}

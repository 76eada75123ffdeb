"""What a name stands for: a variable, a macro, a constant, a type, or one of the compiler's."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ..facts import Facts, Narrowing
from ..grammar import Lines, Node, parse, parts
from ..outline import Code, Definition, Names, path_of
from ..passes import AMD, EVERY, NVIDIA_CARDS, WAVEFRONT_MACROS, names_amd
from ..program import Found
from ..source import Macro
from ..values import NOTHING, NUMBERS_THREADS, Alternative, Kind, Role, Value
from ..vocabulary import LIBRARY_WIDTHS, NARROW_TYPES
from .frame import Frame, Given, Side, Variable, reads

__all__ = [
    "cast",
    "convert",
    "expand",
    "find",
    "global_variable",
    "narrowness",
    "read_identifier",
    "read_name",
    "read_type_or_name",
    "template_arguments",
    "variable_named",
]

_OPENING = "void f(){"
_NAMED = ("type_identifier", "identifier", "qualified_identifier", "template_type")
_JOINS_TESTS = re.compile(r"&&|\|\||\b(?:and|or)\b")


def _through_alias(frame: Frame, path: Names) -> Names:
    alias = frame.variables.get(path[-2]) if len(path) > 1 else None
    return (alias.type_name, path[-1]) if alias and alias.type_name else path


def find(frame: Frame, path: Names, kind: str) -> Found:
    path = _through_alias(frame, path)
    return frame.context.program.look_up(path, kind, frame.scope, frame.source)


def global_variable(frame: Frame, item: Definition) -> Variable | None:
    """Reads a definition outside any function, once for each side."""
    context, on_host = frame.context, frame.side is Side.HOST
    if (item, on_host) not in context.variables:
        context.variables[item, on_host] = None  # it may be defined by itself
        side = Side.HOST if on_host else Side.EITHER
        inner = Frame(context, item.code, item.scope, side, Facts())
        inner.evaluate(item.template)
        inner.evaluate(item.node)
        context.variables[item, on_host] = inner.variables.get(item.name)
    return context.variables[item, on_host]


def variable_named(frame: Frame, node: Node | None) -> Variable | None:
    """What an assignment to this name would change."""
    if (name := frame.code.of(node)) in frame.variables:
        return frame.variables[name]
    found = find(frame, path_of(name), "value")
    return global_variable(frame, found[0][0]) if found else None


def _body(frame: Frame, macro: Macro) -> tuple[Code, Node]:
    if macro not in frame.context.bodies:
        body = re.sub(r"\s*##\s*|#(?=\s*\w)", lambda m: "\n" * m[0].count("\n"), macro.body or "")
        is_statement = re.search(r";|^\s*(if|for|do|while|switch)\b|<<<", body)
        text = f"{_OPENING}{body};}}" if is_statement else f"{_OPENING}return({body});}}"
        root = parse(text)
        function = next(parts(root), root)
        node = function.child_by_field_name("body") or root
        if not is_statement and (statement := next(parts(node), None)):
            node = next(parts(statement), node)
        code = Code(macro.site.source, text, text, Lines(text, macro.site.line))
        frame.context.bodies[macro] = code, node
    return frame.context.bodies[macro]


def expand(
    frame: Frame, node: Node, found: Sequence[tuple[Macro, int]], arguments: Sequence[Value] = ()
) -> Value:
    context, at, name = frame.context, frame.viewpoint(node), found[0][0].name
    alternatives = []
    context.active.add(name)
    for macro, passes in found:
        code, body = _body(frame, macro)
        is_expression = body.type != "compound_statement"
        given = dict(zip(macro.parameters or (), arguments, strict=False))
        own = {p: Variable(p, given.get(p, NOTHING)) for p in macro.parameters or ()}
        variables = frame.variables | own if own else frame.variables
        blamed = frame.blamed or ((frame.code.site(node), name) if is_expression else None)
        inner = replace(frame, code=code, variables=variables, expanded_at=at, blamed=blamed)
        inner.passes, inner.returns, inner.returns_narrow = frame.passes & passes, [], 0
        alternatives.append(Alternative(inner.evaluate(body), passes, macro.site))
    context.active.discard(name)
    context.budget -= 1
    return context.widths.merge(name, alternatives, frame.side is Side.HOST)


def _macro_constant(frame: Frame, node: Node, found: list[tuple[Macro, int]]) -> Value:
    """One that is only a number is read once. Others may name whatever is in scope."""
    if any(macro.words for macro, _ in found):
        return frame.context.widths.renamed(expand(frame, node, found))
    key = (frame.side is Side.HOST, *found)
    if key not in frame.context.constants:
        frame.context.constants[key] = expand(frame, node, found)
    return frame.context.constants[key]


def _constant(frame: Frame, name: str, found: Found) -> Value:
    context, on_host = frame.context, frame.side is Side.HOST
    if (key := (on_host, *found)) not in context.constants:
        arms = []
        for item, passes in found:
            variable = global_variable(frame, item)
            arms.append(Alternative(variable.value if variable else NOTHING, passes, item.site))
        context.constants[key] = context.widths.renamed(context.widths.merge(name, arms, on_host))
    return context.constants[key]


def _built_in(frame: Frame, path: Names) -> Value:
    name, context = path[-1], frame.context
    if path == ("wb", "warp_size") or (name in LIBRARY_WIDTHS and len(path) == 1):
        return context.widths.hardware(Kind.TARGET, "::".join(path))
    if path == ("warpSize",):
        is_constant = context.warp_size_is_constant or "wb" in frame.code.source.words
        return context.widths.hardware(Kind.TARGET if is_constant else Kind.BUILTIN, name)
    if name in ("UINT_MAX", "UINT32_MAX"):
        return Value({0xFFFFFFFF: EVERY}, narrow=EVERY)
    if name == "hipThreadIdx_x":
        return Value(role=Role.THREAD, narrow=EVERY)
    if name.isupper() and names_amd(name):  # as in `if (USE_ROCM)`
        return Value({1: AMD, 0: NVIDIA_CARDS})
    return NOTHING


def _outside(frame: Frame, node: Node, path: Names) -> Value:
    context, name, at = frame.context, path[-1], frame.viewpoint(node)
    if name in WAVEFRONT_MACROS:  # a stand-in for it is for the rule of that name to judge
        return _built_in(frame, path)
    if name not in context.active and context.budget > 0:
        macros = context.program.macros_named(name, at)
        if macros := [pair for pair in macros if pair[0].parameters is None]:
            return _macro_constant(frame, node, macros)
    if found := context.program.look_up(path, "value", frame.scope, at.source):
        return _constant(frame, name, found)
    return _built_in(frame, path)


def read_name(frame: Frame, node: Node, path: Names) -> Value:
    """Of a name that no local variable has."""
    value = _outside(frame, node, path)
    frame.note_use(node, "::".join(path), value)
    if value.origin and value.origin.kind is Kind.FIXED:
        return replace(value, at=frame.blamed[0] if frame.blamed else frame.code.site(node))
    return replace(value, at=None) if value.at else value


@reads("identifier")
def read_identifier(frame: Frame, node: Node) -> Value:
    name = frame.code.of(node)
    return (
        frame.variables[name].value if name in frame.variables else read_name(frame, node, (name,))
    )


@reads("qualified_identifier")
def _qualified(frame: Frame, node: Node) -> Value:
    part: Node | None = node
    while part and part.type == "qualified_identifier":
        if (scope := part.child_by_field_name("scope")) and scope.type == "template_type":
            frame.evaluate(scope.child_by_field_name("arguments"))
        part = part.child_by_field_name("name")
    if part and part.type in ("template_type", "template_function"):
        frame.evaluate(part.child_by_field_name("arguments"))
    return read_name(frame, node, _through_alias(frame, path_of(frame.code.of(node))))


@reads("template_function")
def _variable_template(frame: Frame, node: Node) -> Value:
    frame.evaluate(node.child_by_field_name("arguments"))
    if local := frame.variables.get(frame.code.of(node, "name")):
        # The grammar takes `lane < a && b > c` for a template.
        return Value(role=Role.BOUND) if local.value.role in NUMBERS_THREADS else NOTHING
    return read_name(frame, node, path_of(frame.code.of(node)))


def narrowness(frame: Frame, node: Node | None) -> int | None:
    """The passes in which this is an integer type of 32 bits or fewer. None if it is deduced."""
    if node and node.type == "type_descriptor":
        node = node.child_by_field_name("type")
    if node is None or node.type in ("placeholder_type_specifier", "decltype"):
        return None
    text = " ".join(frame.code.of(node).split())
    if NARROW_TYPES.fullmatch(text.removeprefix("std::")):
        return EVERY
    if node.type not in _NAMED:
        return 0
    if local := frame.variables.get(text):
        return local.narrow or 0
    narrow = wide = 0
    for macro, passes in frame.context.program.macros_named(text, frame.viewpoint(node)):
        is_narrow = NARROW_TYPES.fullmatch(" ".join((macro.body or "").split()))
        narrow, wide = (narrow | passes, wide) if is_narrow else (narrow, wide | passes)
    for item, passes in find(frame, path_of(text), "type"):
        alias = global_variable(frame, item)
        own = (alias.narrow or 0) if alias else 0
        narrow, wide = narrow | passes & own, wide | passes & ~own
    return narrow & ~wide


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


def cast(frame: Frame, node: Node, target: Node | None, value: Value) -> Value:
    if frame.code.of(target) == "bool":
        return NOTHING
    into = f"a cast to `{frame.code.of(target)}`"
    return convert(frame, node, value, narrowness(frame, target), into, is_explicit=True)


def template_arguments(frame: Frame, node: Node | None) -> Given:
    given = []
    for argument in parts(node):
        value = frame.evaluate(argument)
        is_builtin = value.origin and value.origin.kind is Kind.BUILTIN
        # The grammar also takes `a < b && c > (d)` for a template and its arguments.
        if value.origin and is_builtin and not _JOINS_TESTS.search(frame.code.of(node)):
            frame.need_constant(argument, value, "a template argument")  # here, and not again
            value = replace(value, origin=frame.context.widths.copy_of(value.origin))
        given.append((value, argument))
    return given


@reads("template_argument_list")
def _template_argument_list(frame: Frame, node: Node) -> None:
    template_arguments(frame, node)


@reads("type_descriptor")
def read_type_or_name(frame: Frame, node: Node) -> Value:
    """Among a template's arguments or in parentheses, the grammar may take a name for a type."""
    inner = node.child_by_field_name("type")
    if inner and inner.type == "type_identifier":
        return read_identifier(frame, inner)
    return frame.evaluate(inner)

"""The value of a name: a variable, a macro, a constant, or one that the compiler provides."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from msgspec.structs import replace

from ..facts import Facts
from ..grammar import Lines, Node, parse, parts
from ..outline import Code, Definition, path_of
from ..passes import EVERY, NVIDIA_CARDS, WAVEFRONT_MACROS, names_amd, predefined
from ..scopes import Found, look_up
from ..source import Macro, Site, Source
from ..values import NOTHING, Kind, Role, Value
from ..vocabulary import LIBRARY_WIDTHS
from ..widths import Alternative
from .frame import Frame, Side, Variable

__all__ = [
    "HANDLERS",
    "expand",
    "find",
    "global_variable",
    "is_given_a_member",
    "misread_comparison",
    "read_name",
    "variable_named",
]

_OPENING = "void f(){"
_DECLARES_WARP_SIZE = re.compile(
    r"\b(?:(?:int|unsigned|auto|long|\w+_t)[\s&]+|auto(?:\s+const)?[\s&]*\[[\w\s,]*)\bwarpSize\b"
)
_MEMBER = re.compile(r"(?:\.|->|::)\s*(\w+)")
_THREAD = Value(role=Role.THREAD, narrow=EVERY)


def _through_alias(frame: Frame, path: tuple[str, ...]) -> tuple[str, ...]:
    alias = frame.variables.get(path[-2]) if len(path) > 1 else None
    return (alias.type_name, path[-1]) if alias and alias.type_name else path


def find(frame: Frame, path: tuple[str, ...], kind: str) -> Found:
    path = _through_alias(frame, path)
    return look_up(frame.context.program, path, kind, frame.scope, frame.source)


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
    if node is None or node.type not in ("identifier", "qualified_identifier"):
        return None
    name = frame.code.of(node)
    if name in frame.variables:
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
        variables = frame.variables
        if macro.parameters:
            given = zip(macro.parameters, arguments, strict=False)
            variables = variables | {p: Variable(p, NOTHING) for p in macro.parameters}
            variables |= {p: Variable(p, value) for p, value in given}
        blamed = frame.blamed or ((frame.code.site(node), name) if is_expression else None)
        inner = Frame(
            context, code, frame.scope, frame.side, frame.facts, frame.passes & passes, variables,
            frame.block, frame.function, at, blamed, frame.is_bounded, frame.in_bound,
        )  # fmt: skip
        alternatives.append(Alternative(inner.evaluate(body), passes, macro.site))
    context.active.discard(name)
    context.budget -= 1
    return context.widths.merge(name, alternatives, frame.side is Side.HOST)


def is_given_a_member(frame: Frame, callee: Node, arguments: Node | None) -> bool:
    """Of `SHOW(warpSize)`, where the macro, or one that it calls, writes `properties.name`."""
    if frame.code.of(arguments).strip("() ") != "warpSize":
        return False
    program, at = frame.context.program, frame.viewpoint(callee)
    macros = [macro for macro, _ in program.macros_named(frame.code.of(callee), at)]
    macros += [one for m in macros for word in m.words for one, _ in program.macros_named(word, at)]
    return any(
        name in macro.parameters
        for macro in macros
        if macro.parameters
        for name in _MEMBER.findall(macro.body or "")
    )


def _macro_constant(
    frame: Frame, node: Node, found: list[tuple[Macro, int]], source: Source
) -> Value:
    """One that is only a number is read once. Others may name whatever is in scope."""
    if any(macro.words for macro, _ in found):
        return frame.context.widths.renamed(expand(frame, node, found))
    key = (frame.side is Side.HOST, *found)
    if key not in frame.context.constants:
        frame.context.constants[key] = expand(frame, node, found)
    value, name = frame.context.constants[key], found[0][0].name
    if frame.source is source and not frame.context.program.defines_macro(source, name):
        frame.context.numbers[name, source, frame.side] = value  # the same at each of its lines
    return value


def _constant(frame: Frame, name: str, found: Found) -> Value:
    key = (frame.side is Side.HOST, *found)
    if key not in frame.context.constants:
        frame.context.constants[key] = frame.context.widths.renamed(_merged(frame, name, found))
    return frame.context.constants[key]


def _merged(frame: Frame, name: str, found: Found) -> Value:
    alternatives = []
    for item, passes in found:
        variable = global_variable(frame, item)
        value = variable.value if variable else NOTHING
        alternatives.append(Alternative(value, passes, item.site))
    return frame.context.widths.merge(name, alternatives, frame.side is Side.HOST)


@functools.lru_cache(16)
def _declares_warp_size(function: Definition) -> bool:
    return bool(_DECLARES_WARP_SIZE.search(function.code.of(function.node)))


def _in_unseen_class(frame: Frame) -> bool:
    if not (frame.function and frame.function.in_class and frame.scope):
        return False
    owners = frame.context.program.named(frame.scope[-1], frame.function.site.source)
    return not any(item.kind == "class" for item, _ in owners)


def _built_in(frame: Frame, path: tuple[str, ...]) -> Value | None:
    name, context = path[-1], frame.context
    if path == ("wb", "warp_size") or (name in LIBRARY_WIDTHS and len(path) == 1):
        return context.widths.hardware(Kind.TARGET, "::".join(path))
    if path == ("warpSize",):
        if frame.function and _declares_warp_size(frame.function):
            return NOTHING  # its own, in a statement that did not parse
        if frame.side is Side.HOST and _in_unseen_class(frame):
            return NOTHING
        is_constant = context.warp_size_is_constant or "wb" in frame.code.source.words
        return context.widths.hardware(Kind.TARGET if is_constant else Kind.BUILTIN, name)
    if name in ("UINT_MAX", "UINT32_MAX"):
        return Value({0xFFFFFFFF: EVERY}, narrow=EVERY)
    if name == "hipThreadIdx_x":
        return _THREAD
    if name.isupper() and names_amd(name) and (known := predefined(name, True)):
        return Value({1: known.passes, 0: NVIDIA_CARDS})
    return None


def _outside(frame: Frame, node: Node, path: tuple[str, ...], at: Site) -> Value | None:
    context, name = frame.context, path[-1]
    if name in WAVEFRONT_MACROS:  # a stand-in for it is for the rule of that name to judge
        return _built_in(frame, path)
    if name not in context.active and context.budget > 0:
        macros = context.program.macros_named(name, at)
        if macros := [pair for pair in macros if pair[0].parameters is None]:
            return _macro_constant(frame, node, macros, at.source)
    if found := look_up(context.program, path, "value", frame.scope, at.source):
        return _constant(frame, name, found)
    return _built_in(frame, path)


def read_name(frame: Frame, node: Node, path: tuple[str, ...]) -> Value:
    """Of a name that no local variable has."""
    program = frame.context.program
    value = frame.context.numbers.get((path[-1], frame.source, frame.side))
    value = value or _outside(frame, node, path, frame.viewpoint(node))
    if value is None and (header := program.sole_definer(path[-1])):
        value = _outside(frame, node, path, Site(header, len(header.lines.starts)))
    if value is None and path[-1] == "value" and len(path) > 1:  # std::integral_constant
        aliases = find(frame, path[:-1], "type")
        value = _constant(frame, path[-2], aliases) if aliases else None
    if value is None:
        return NOTHING
    if value.origin:
        frame.note_use(node, "::".join(path), value)
    if value.origin and value.origin.kind is Kind.FIXED:
        return replace(value, at=frame.blamed[0] if frame.blamed else frame.code.site(node))
    return replace(value, at=None) if value.at else value


def _identifier(frame: Frame, node: Node) -> Value:
    name = frame.code.text[node.start_byte : node.end_byte]
    if variable := frame.variables.get(name):
        if variable.is_width_source:
            frame.note_use(node, name, variable.value)
        return variable.value
    return read_name(frame, node, (name,))


def _qualified(frame: Frame, node: Node) -> Value:
    part: Node | None = node
    while part and part.type == "qualified_identifier":
        if (scope := part.child_by_field_name("scope")) and scope.type == "template_type":
            frame.evaluate(scope.child_by_field_name("arguments"))
        part = part.child_by_field_name("name")
    if part and part.type in ("template_type", "template_function"):
        frame.evaluate(part.child_by_field_name("arguments"))
    return read_name(frame, node, _through_alias(frame, path_of(frame.code.of(node))))


def _variable_template(frame: Frame, node: Node) -> Value:
    frame.evaluate(node.child_by_field_name("arguments"))
    if local := frame.variables.get(frame.code.of(node.child_by_field_name("name"))):
        return misread_comparison(local)
    return read_name(frame, node, path_of(frame.code.of(node)))


def misread_comparison(left: Variable) -> Value:
    """Of `left < a && b > c`, which the grammar took for a template."""
    is_bound = left.value.role in (Role.THREAD, Role.LANE, Role.GROUP_LANE)
    return Value(role=Role.BOUND) if is_bound else NOTHING


HANDLERS = {
    "identifier": _identifier,
    "qualified_identifier": _qualified,
    "template_function": _variable_template,
}

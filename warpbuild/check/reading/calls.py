"""Follows calls into the project's own functions and macros, and notes launches."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from msgspec.structs import replace

from ..facts import Facts, HostUse, Launch, Shuffle
from ..grammar import Node, parts
from ..numbers import UNKNOWN
from ..outline import LONGEST_FOLLOWED, Definition, Names, path_of
from ..passes import EVERY, HOSTS, union
from ..program import Found
from ..values import NOTHING, Alternative, Kind, Role, Value
from ..vocabulary import NARROW_TYPES, WIDTH_FUNCTIONS, speaks_of_warps
from .declarations import bind
from .frame import Frame, Given, Side, reads, side_of
from .intrinsics import call_intrinsic, call_unknown
from .names import cast, expand, find, narrowness, template_arguments
from .operators import first_of

__all__ = ["read_function"]

_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
# These take a kernel, a grid and a block. The last is a project's macro around one.
_LAUNCHER = re.compile(
    r"(?:hip|cuda|gpu)Launch(?:Cooperative)?Kernel(?:GGL)?|[A-Z_]*LAUNCH_?KERNEL[A-Z_]*"
)
_WRAPPED_NAME = re.compile(r"^(?:[\s(&]|HIP_KERNEL_NAME|(?:const )?void\s*\*\s*\))*")
_WRAPPERS = ("parenthesized_expression", "call_expression", "argument_list")
_ONLY_FOUR_BYTES = re.compile(r"sizeof\s*\(\w+\)\s*(?:[=<]=\s*4|<\s*8)\b(?!\s*\|\|)")
_TELLING = {16, 32, 64, 0xFFFFFFFF}
_DEEPEST = 24
_MOST_OVERLOADS = 8
_SHORT = 400  # characters of a function that is followed only for what it is passed


def read_function(
    frame: Frame, function: Definition, caller: Frame | None, given: Given, constants: Given
) -> list[Alternative]:
    """Reads it in a new frame, and returns what it may return."""
    node = function.node
    frame.function, frame.block = function, object()
    bind(frame, function.template, constants if caller else None)
    bind(frame, function.parameters, given if caller else None, caller)
    returned = node.child_by_field_name("type")
    frame.returns_narrow = narrowness(frame, returned) or 0
    for child in parts(node):
        if child.type == "field_initializer_list":
            frame.evaluate(child)
    frame.evaluate(node.child_by_field_name("body") or node)
    return [] if frame.code.of(returned) == "bool" else frame.returns


def _takes_narrow(function: Definition, given: Given) -> bool:
    return bool(_ONLY_FOUR_BYTES.search(function.code.of(function.template))) or any(
        NARROW_TYPES.fullmatch(function.code.of(parameter, "type"))
        for parameter, (value, _) in zip(parts(function.parameters), given, strict=False)
        if value.role is Role.BALLOT
    )


def _telling(given: Given) -> Given:
    """Without the values that bear on no rule, so that more calls can share one reading."""

    def tells(value: Value) -> bool:
        has_role = value.role is not Role.NONE
        return bool(has_role or value.origin or value.array or _TELLING & value.numbers.keys())

    return [(value if tells(value) else NOTHING, node) for value, node in given]


def _traced(frame: Frame, constants: Given) -> Given:
    trace, site = frame.context.widths.argument, frame.code.site
    return [(trace(value, value.at or site(node)), node) for value, node in constants]


def _read_call(
    frame: Frame, function: Definition, side: Side, passes: int, given: Given, constants: Given
) -> tuple[list[Alternative], Facts]:
    context, keys = frame.context, tuple(value.key for value, _ in (*given, *constants))
    key = (function, side, passes, frame.is_bounded, len(given), keys)
    if key not in context.calls:
        if function in context.active or context.budget <= 0 or len(context.active) > _DEEPEST:
            return [], Facts()
        context.budget -= 1
        context.active.add(function)
        inner = Frame(context, function.code, function.scope, side, Facts(), passes)
        inner.is_bounded = frame.is_bounded
        returned = read_function(inner, function, frame, given, constants)
        context.active.discard(function)
        context.calls[key] = returned, inner.facts
    return context.calls[key]


def _follow(
    frame: Frame, node: Node, name: str, found: Found, given: Given, constants: Given
) -> Value:
    context, on_host = frame.context, frame.side is Side.HOST
    other = Side.DEVICE if on_host else Side.HOST
    found = [pair for pair in found if side_of(pair[0], context) is not other] or found
    if len(found) > 1 and any(value.role is Role.BALLOT for value, _ in given):
        found = [pair for pair in found if not _takes_narrow(pair[0], given)] or found
    alternatives, is_reported = [], False
    constants = _traced(frame, constants)
    for function, _ in found:
        frame.note_call(node, function)
    fit = [pair for pair in found if len([*parts(pair[0].template)]) >= len(constants)]
    for function, passes in (fit or found)[:_MOST_OVERLOADS]:
        own_side = side_of(function, context)
        side = frame.side if own_side is Side.EITHER else own_side
        passes &= frame.passes if frame.block is not None else EVERY
        if own_side is Side.HOST and function.code.of(function.node, "type") == "void":
            continue
        if function.size > _SHORT:
            given, constants = _telling(given), _telling(constants)
        returned, facts = _read_call(frame, function, side, passes, given, constants)
        alternatives += returned
        is_reported |= _adopt(frame, node, name, facts, own_side)
    value = context.widths.merge(name.rpartition("::")[2], alternatives, on_host)
    if value.origin and not any(value.origin is one.origin for one, _ in (*given, *constants)):
        if is_reported and value.origin.kind >= Kind.VENDOR:
            return NOTHING
        frame.note_use(node, f"{name}()", value)
    return value


def _adopt(frame: Frame, node: Node, name: str, facts: Facts, side: Side) -> bool:
    """Takes on what a callee does. True if it is host code that itself holds a width."""
    if side is Side.HOST:
        return any(facts.of(HostUse))
    frame.facts.joins_lanes |= facts.joins_lanes or facts.has_ballot
    for fact in itertools.chain(*facts.by_kind.values()):
        if not isinstance(fact, HostUse):
            frame.facts.add(fact)
        elif frame.block is not None:
            site, blamed = frame.blamed or (frame.code.site(node), f"{name}()")
            frame.facts.add(replace(fact, site=site, name=blamed))
    return False


def _kernel_path(frame: Frame, kernel: Node) -> Names:
    name = _WRAPPED_NAME.sub("", frame.code.of(kernel)).rstrip(") \n")
    if name in frame.variables:  # a pointer, as it was last set above the launch
        above = frame.code.text[max(0, kernel.start_byte - LONGEST_FOLLOWED) : kernel.start_byte]
        name = [name, *re.findall(rf"\b{re.escape(name)}\s*=[\s&]*([\w:]+)\s*[<;]", above)][-1]
    return path_of(name)


def _names_kernel(frame: Frame, argument: Node) -> bool:
    found = find(frame, _kernel_path(frame, argument), "function")
    return any(side_of(item, frame.context) is Side.DEVICE for item, _ in found)


def _launch(frame: Frame, node: Node, kernel: Node, values: Sequence[Value]) -> Value:
    path = _kernel_path(frame, kernel)
    while kernel.type in _WRAPPERS and kernel.named_child_count:
        kernel = kernel.named_children[-1]
    constants = template_arguments(frame, _template_list(kernel))
    if len(values) >= 2 and path[-1] in frame.context.program.relevant:
        kernels = [item for item, _ in find(frame, path, "function")]
        frame.facts.add(Launch(*frame.where(node), kernels, *values[:2]))
        for item in kernels:
            frame.note_call(node, item)
        if len(kernels) == 1 and any(64 in value.numbers for value, _ in constants):
            _instantiate(frame, kernels[0], _traced(frame, constants))
    return NOTHING


def _instantiate(frame: Frame, kernel: Definition, constants: Given) -> None:
    """Takes on only the shuffles whose span this launch chooses."""
    own = {value.origin for value, _ in constants if value.origin and value.origin.is_argument}
    facts = _read_call(frame, kernel, Side.DEVICE, frame.passes, (), _telling(constants))[1]
    for one in facts.of(Shuffle):
        if one.operand.origin in own or (one.width and one.width.origin in own):
            frame.facts.add(replace(one, cards=one.cards & kernel.cards))


def _template_list(callee: Node) -> Node | None:
    while callee.type == "qualified_identifier" and (inner := callee.child_by_field_name("name")):
        callee = inner
    if callee.type == "dependent_name":  # after the keyword `template`
        callee = next(parts(callee), callee)
    is_template = callee.type in ("template_function", "template_method")
    return callee.child_by_field_name("arguments") if is_template else None


def _followable(found: Found, given: Given, longest: int = LONGEST_FOLLOWED) -> Found:
    return [pair for pair in found if pair[0].size <= longest and len(given) in pair[0].arity]


def _method(frame: Frame, node: Node, callee: Node, given: Given) -> Value:
    owner, member = callee.child_by_field_name("argument"), callee.child_by_field_name("field")
    name, variable = path_of(frame.code.of(member))[-1], frame.variables.get(frame.code.of(owner))
    frame.evaluate(owner)
    constants = template_arguments(frame, _template_list(member or callee))
    if name not in frame.context.program.relevant or not (variable and variable.type_name):
        return NOTHING
    found = _followable(find(frame, (variable.type_name, name), "function"), given)
    return _follow(frame, node, name, found, given, constants)


@reads("call_expression")
def _call(frame: Frame, node: Node) -> Value:
    callee = node.child_by_field_name("function") or node.children[0]
    arguments, kind = node.child_by_field_name("arguments"), callee.type
    given = [(frame.evaluate(argument), argument) for argument in parts(arguments)]
    if chevrons := [child for child in node.named_children if child.type == "kernel_call_syntax"]:
        return _launch(frame, node, callee, [frame.evaluate(part) for part in parts(chevrons[0])])
    if kind == "field_expression":
        return _method(frame, node, callee, given)
    if given and kind in ("primitive_type", "sized_type_specifier"):
        return cast(frame, node, callee, given[0][0])
    if kind not in ("identifier", "qualified_identifier", "template_function"):
        return frame.evaluate(callee)  # a lambda that is called at once
    return _call_named(frame, node, callee, given)


def _call_named(frame: Frame, node: Node, callee: Node, given: Given) -> Value:
    context, program = frame.context, frame.context.program
    path, listed = path_of(frame.code.of(callee)), _template_list(callee)
    last, values = path[-1], [value for value, _ in given]
    if values and last in _CASTS:
        return cast(frame, node, next(parts(listed), None), values[0])
    if last in frame.variables and callee.type == "template_function":  # `a < b && c > (d)`
        return frame.evaluate(callee)
    if (scope := callee.child_by_field_name("scope")) and scope.type == "template_type":
        frame.evaluate(scope.child_by_field_name("arguments"))
    constants = template_arguments(frame, listed)
    if local := frame.variables.get(last) if len(path) == 1 else None:
        is_type = local.narrow is not None and len(values) == 1
        return cast(frame, node, callee, values[0]) if is_type else local.value
    if last == "dim3":
        return first_of(values)
    if len(values) > 4 and _LAUNCHER.fullmatch(last) and _names_kernel(frame, given[0][1]):
        return _launch(frame, node, given[0][1], values[1:])
    if last not in program.relevant and not _is_told(frame, path, values):
        return call_unknown(frame, node, "::".join(path[-2:]), values) if values else NOTHING
    given = [(_passed(frame, value, argument), argument) for value, argument in given]
    if last in context.active or last not in program.macros.by_name:
        return _call_function(frame, node, path, given, constants)
    macros = program.macros_named(last, frame.viewpoint(node))
    covered, results = 0, []
    takes = [pair for pair in macros if pair[0].parameters is not None]
    if takes and context.budget > 0:
        results.append(value := expand(frame, node, takes, [value for value, _ in given]))
        if not any(value.origin is one.origin for one in values):
            frame.note_use(node, last, value)
        covered = union(passes for _, passes in takes)
    outer = frame.passes
    if covered != EVERY and (outer & ~covered & ~HOSTS or not covered):
        frame.passes &= ~covered
        results.append(_call_function(frame, node, path, given, constants))
        frame.passes = outer
    return results[0] if results else NOTHING


def _is_told(frame: Frame, path: Names, values: Sequence[Value]) -> bool:
    """Whether a function that speaks of no warps is still worth following."""
    return (
        any(value.origin or value.role in (Role.BALLOT, Role.LANE) for value in values)
        or (frame.side is Side.DEVICE and speaks_of_warps(path[-1]))
        or path[0] in ("wb", "rocprim", "hipcub")
        or "::".join(path[-2:]) in WIDTH_FUNCTIONS
        or path[-1].endswith("DeviceGetAttribute")
    )


def _passed(frame: Frame, value: Value, argument: Node) -> Value:
    """A mask or a step that is written as an argument is blamed there, and not in the callee."""
    if not value.narrow or value.origin or value.role is not Role.NONE or value.at:
        return value
    is_step = argument.type == "number_literal" and (16 in value.numbers or 32 in value.numbers)
    is_blamed = is_step or 0xFFFFFFFF in value.numbers
    return replace(value, at=frame.code.site(argument)) if is_blamed else value


def _call_function(frame: Frame, node: Node, path: Names, given: Given, constants: Given) -> Value:
    name, values = "::".join(path[-2:]), [value for value, _ in given]
    is_reserved = name.startswith(("wb::", "hipDevice", "cudaDevice"))
    own = [] if is_reserved else find(frame, path, "function")
    if name.startswith("__"):  # overloads for other types leave the vendor's in place
        own = [(f, p) for f, p in own if f.template or f.code.of(f.node).count(f.name) == 1]
    if not own and (value := call_intrinsic(frame, node, name, values)):
        return value
    longest = LONGEST_FOLLOWED if path[-1] in frame.context.program.relevant else _SHORT
    if own := _followable(own, given, longest):
        value = _follow(frame, node, name, own, given, constants)
        is_known = value.origin or value.role is not Role.NONE or value.numbers is not UNKNOWN
        if is_known or not any(one.origin for one in values):
            return value
    elif len(given) == 1 and find(frame, path, "type"):
        return cast(frame, node, node.child_by_field_name("function"), values[0])
    return call_unknown(frame, node, name, values)

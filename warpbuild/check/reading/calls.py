"""Follows calls into the project's own functions and macros, and notes launches."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence

from msgspec.structs import replace

from ..facts import DeviceZero, Facts, HostUse, Launch, Shuffle
from ..grammar import Node, parts
from ..numbers import UNKNOWN
from ..outline import LONGEST_FOLLOWED, Definition, path_of
from ..passes import EVERY, HOSTS
from ..portability import runs_on
from ..scopes import Found
from ..values import NOTHING, Kind, Role, Value
from ..vocabulary import NARROW_TYPES, WIDTH_FUNCTIONS
from ..widths import Alternative
from .counts import note_block
from .declarations import bind
from .devices import works_with_another_device
from .frame import Frame, Side, Variable
from .intrinsics import call_intrinsic, call_unknown, note_tile
from .names import expand, find, is_given_a_member, misread_comparison
from .operators import first_of
from .sides import side_of
from .storage import queried
from .types import convert, largest, narrowness, template_arguments

__all__ = ["HANDLERS", "read_function"]

_Given = Sequence[tuple[Value, Node]]

_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_LAUNCHERS = {  # where each has the size of shared memory, after a kernel, a grid and a block
    "hipLaunchKernelGGL": 3, "hipLaunchKernel": 4, "cudaLaunchKernel": 4,
    "hipLaunchCooperativeKernel": 4, "cudaLaunchCooperativeKernel": 4, "gpuLaunchKernel": 4,
}  # fmt: skip
_WRAPS_LAUNCH = re.compile(r"[A-Z_]*LAUNCH_?KERNEL[A-Z_]*")  # a project's macro around it
_WRAPPED_NAME = re.compile(r"^(?:[\s(&]|HIP_KERNEL_NAME|(?:const )?void\s*\*\s*\))*")
_WRAPPERS = ("parenthesized_expression", "call_expression", "argument_list")
_WIDE_TYPES = re.compile(r"u?int64_t|size_t|long|[ui]64|lane_mask")
_ASSERTS_BOUND = re.compile(r"(?:assert|\w*ASSERT|\w*CHECK)\s*\([^();,]*\s[<>]=?\s")
_ONLY_FOUR_BYTES = re.compile(r"sizeof\s*\(\w+\)\s*(?:[=<]=\s*4|<\s*8)\b(?!\s*\|\|)")
_QUERIES = re.compile("DeviceGetAttribute|[gG]etDeviceProperties")
_NUMBERS_THREADS = re.compile(r"lane|warp|wave|tid|thread", re.IGNORECASE)
_TELLING = {16, 32, 64, 0xFFFFFFFF}
_DEEPEST = 24
_MOST_OVERLOADS = 4
_SHORT = 400  # characters of a function that is followed only for what it is passed


def read_function(
    frame: Frame, function: Definition, given: _Given | None = None,
    constants: _Given | None = None, caller: Frame | None = None,
) -> list[Alternative]:  # fmt: skip
    """Reads it in a new frame, and returns what it may return."""
    node = function.node
    frame.function, frame.block = function, object()
    frame.variables |= {name: Variable(name, NOTHING) for name in function.placeholders}
    bind(frame, function.template, constants)
    bind(frame, function.parameters, given, caller)
    returned = node.child_by_field_name("type")
    frame.returns_narrow = narrowness(frame, returned) or 0
    for child in parts(node):
        if child.type == "field_initializer_list":
            frame.evaluate(child)
    frame.evaluate(node.child_by_field_name("body") or node)
    return [] if frame.code.of(returned) == "bool" else frame.returns


def _takes_narrow(function: Definition, given: _Given) -> bool:
    return bool(_ONLY_FOUR_BYTES.search(function.code.of(function.template))) or any(
        NARROW_TYPES.fullmatch(function.code.of(parameter.child_by_field_name("type")))
        for parameter, (value, _) in zip(parts(function.parameters), given, strict=False)
        if value.role is Role.BALLOT
    )


def _telling(given: _Given) -> _Given:
    """Without the values that bear on no rule, so that more calls can share one reading."""

    def tells(value: Value) -> bool:
        has_role = value.role is not Role.NONE
        return bool(has_role or value.origin or value.array or _TELLING & value.numbers.keys())

    return [(value if tells(value) else NOTHING, node) for value, node in given]


def _likeliest(found: Found, constants: int) -> Found:
    """The first few overloads that take so many template arguments, in each arm of an #if."""
    if len(found) == 1:
        return found
    fit = [pair for pair in found if sum(1 for _ in parts(pair[0].template)) >= constants]
    by_arm: dict[int, Found] = {}
    for pair in fit or found:
        by_arm.setdefault(pair[1], []).append(pair)
    return [pair for arm in by_arm.values() for pair in arm[:_MOST_OVERLOADS]]


def _traced(frame: Frame, constants: _Given) -> _Given:
    trace, site = frame.context.widths.argument, frame.code.site
    return [(trace(value, value.at or site(node)), node) for value, node in constants]


def _read_call(
    frame: Frame, function: Definition, side: Side, passes: int, given: _Given, constants: _Given
) -> tuple[list[Alternative], Facts]:
    context, keys = frame.context, tuple(value.key for value, _ in (*given, *constants))
    key = (function, side, passes, frame.is_bounded, len(given), keys)
    if key not in context.calls:
        if function in context.active or context.budget <= 0:
            return [], Facts()
        context.budget -= 1
        context.active.add(function)
        inner = Frame(context, function.code, function.scope, side, Facts(), passes)
        inner.is_bounded = frame.is_bounded
        returned = read_function(inner, function, given, constants, frame)
        context.active.discard(function)
        context.calls[key] = returned, inner.facts
    return context.calls[key]


def _follow(
    frame: Frame, node: Node, name: str, found: Found, given: _Given, constants: _Given
) -> Value:
    context, on_host = frame.context, frame.side is Side.HOST
    sides = {side_of(function, context) for function, _ in found} if len(found) > 1 else ()
    if Side.HOST in sides and Side.DEVICE in sides:  # overloaded by side
        other = Side.DEVICE if on_host else Side.HOST
        found = [pair for pair in found if side_of(pair[0], context) is not other]
    if len(found) > 1 and any(value.role is Role.BALLOT for value, _ in given):
        found = [pair for pair in found if not _takes_narrow(pair[0], given)] or found
    alternatives, is_reported = [], False
    constants = _traced(frame, constants) if constants else ()
    for function, _ in found:
        frame.note_call(node, function)
    for function, passes in _likeliest(found, len(constants)):
        own_side = side_of(function, context)
        side = frame.side if own_side is Side.EITHER else own_side
        passes &= frame.passes if frame.block is not None else EVERY
        if (
            own_side is Side.HOST
            and function.code.of(function.node.child_by_field_name("type")) == "void"
        ):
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
        for zero in facts.of(DeviceZero):
            is_new = not zero.is_for_another and works_with_another_device(frame, node)
            frame.facts.add(dataclasses.replace(zero, is_for_another=True) if is_new else zero)
        return any(facts.of(HostUse))
    frame.facts.joins_lanes |= facts.joins_lanes or facts.has_ballot
    for fact in facts.all:
        if not isinstance(fact, HostUse):
            frame.facts.add(fact)
        elif frame.block is not None:
            site, blamed = frame.blamed or (frame.code.site(node), f"{name}()")
            frame.facts.add(dataclasses.replace(fact, site=site, name=blamed))
    return False


def _kernel_path(frame: Frame, kernel: Node) -> tuple[str, ...]:
    name = _WRAPPED_NAME.sub("", frame.code.of(kernel)).rstrip(") \n")
    if name in frame.variables and frame.function and frame.function.code is frame.code:
        # A pointer, as it was last set above the launch.
        above = frame.code.text[frame.function.node.start_byte : kernel.start_byte]
        name = [name, *re.findall(rf"\b{re.escape(name)}\s*=[\s&]*([\w:]+)\s*[<;]", above)][-1]
    return path_of(name)


def _names_kernel(frame: Frame, argument: Node) -> bool:
    found = find(frame, _kernel_path(frame, argument), "function")
    return any(side_of(item, frame.context) is Side.DEVICE for item, _ in found)


def _launch(frame: Frame, node: Node, kernel: Node, values: Sequence[Value]) -> Value:
    path = _kernel_path(frame, kernel)
    constants = _constants(frame, _template_list(_unwrapped(kernel)))
    if len(values) >= 2 and path[-1] in frame.context.program.relevant:
        kernels = [item for item, _ in find(frame, path, "function")]
        grid, block, shared = (*values, NOTHING)[:3]
        frame.facts.add(Launch(*frame.where(node), kernels, grid, block, shared))
        note_block(frame, node, [block])
        for item in kernels:
            frame.note_call(node, item)
        if len(kernels) == 1 and any(64 in value.numbers for value, _ in constants):
            _instantiate(frame, kernels[0], _traced(frame, constants))
    return NOTHING


def _unwrapped(kernel: Node) -> Node:
    while kernel.type in _WRAPPERS and kernel.named_child_count:
        kernel = kernel.named_children[-1]
    return kernel


def _instantiate(frame: Frame, kernel: Definition, constants: _Given) -> None:
    """Takes on only the shuffles whose span this launch chooses."""
    own = {value.origin for value, _ in constants if value.origin and value.origin.is_argument}
    if own:
        facts = _read_call(frame, kernel, Side.DEVICE, frame.passes, (), _telling(constants))[1]
        for one in facts.of(Shuffle):
            if one.operand.origin in own or (one.width and one.width.origin in own):
                frame.facts.add(dataclasses.replace(one, cards=one.cards & runs_on(kernel)))


def _template_list(callee: Node) -> Node | None:
    while callee.type == "qualified_identifier" and (inner := callee.child_by_field_name("name")):
        callee = inner
    if callee.type == "dependent_name":  # after the keyword `template`
        callee = next(parts(callee), callee)
    is_template = callee.type in ("template_function", "template_method")
    return callee.child_by_field_name("arguments") if is_template else None


def _constants(frame: Frame, listed: Node | None) -> _Given:
    return (
        list(zip(template_arguments(frame, listed), parts(listed), strict=True)) if listed else ()
    )


def _method(frame: Frame, node: Node, callee: Node, given: _Given) -> Value:
    owner, member = callee.child_by_field_name("argument"), callee.child_by_field_name("field")
    name, variable = path_of(frame.code.of(member))[-1], frame.variables.get(frame.code.of(owner))
    frame.evaluate(owner)
    constants = _constants(frame, _template_list(member)) if member else ()
    if name in frame.context.program.relevant and variable and variable.type_name:
        found = find(frame, (variable.type_name, name), "function")
        if found := [pair for pair in found if _can_follow(pair[0], len(given))]:
            return _follow(frame, node, name, found, given, constants)
    if name == "thread_rank" and re.search("block|cta", frame.code.of(owner)):
        return Value(role=Role.THREAD)
    is_query = name in ("warp_size", "warpSize", "threads_per_warp") and frame.side is Side.HOST
    return queried(frame, node, f"{name}()") if is_query else NOTHING


def _can_follow(function: Definition, count: int) -> bool:
    return function.size <= LONGEST_FOLLOWED and count in function.arity


def _call(frame: Frame, node: Node) -> Value:
    callee = node.child_by_field_name("function") or node.children[0]
    arguments = node.child_by_field_name("arguments")
    kind = callee.type
    if node.named_child_count > 2:
        for child in parts(node):
            if child.type == "kernel_call_syntax":
                if arguments and frame.may_matter(arguments):
                    frame.evaluate(arguments)
                values = [frame.evaluate(part) for part in parts(child)]
                return _launch(frame, node, callee, values)
    if frame.side is Side.HOST and _ASSERTS_BOUND.match(frame.code.text, node.start_byte):
        frame.evaluate_limit(arguments)
        return NOTHING
    if frame.side is Side.HOST and is_given_a_member(frame, callee, arguments):
        return NOTHING
    given = [(frame.evaluate(argument), argument) for argument in parts(arguments)]
    if kind == "field_expression":
        return _method(frame, node, callee, given)
    if kind in ("primitive_type", "sized_type_specifier"):
        return _convert(frame, node, callee, given)
    if kind not in ("identifier", "qualified_identifier", "template_function"):
        return frame.evaluate(callee)  # a lambda that is called at once
    return _call_named(frame, node, callee, given)


def _convert(frame: Frame, node: Node, target: Node | None, given: _Given) -> Value:
    if not given or frame.code.of(target) == "bool":
        return NOTHING
    into = f"a cast to `{frame.code.of(target)}`"
    return convert(frame, node, given[0][0], narrowness(frame, target), into, is_explicit=True)


def _call_named(frame: Frame, node: Node, callee: Node, given: _Given) -> Value:
    context, program = frame.context, frame.context.program
    path, listed = path_of(frame.code.of(callee)), _template_list(callee)
    last, values = path[-1], [value for value, _ in given]
    if last in _CASTS:
        return _convert(frame, node, next(parts(listed), None), given)
    if (scope := callee.child_by_field_name("scope")) and scope.type == "template_type":
        frame.evaluate(scope.child_by_field_name("arguments"))
    constants = _constants(frame, listed)
    local = frame.variables.get(last) if len(path) == 1 else None
    if local and callee.type == "template_function":
        return misread_comparison(local)
    if path[-2:] == ("numeric_limits", "max"):
        return largest(frame, callee)
    is_type = NARROW_TYPES.fullmatch(last) or _WIDE_TYPES.fullmatch(last)
    if is_type or (local and local.narrow is not None and len(given) == 1):
        return _convert(frame, node, callee, given)
    if local:
        return local.value
    if last == "tiled_partition" and constants and path[0] != last:
        return note_tile(frame, node, constants[0][0])
    if last == "dim3":
        note_block(frame, node, values)
        return first_of(values)
    shared = _LAUNCHERS.get("hipLaunchKernelGGL" if _WRAPS_LAUNCH.fullmatch(last) else last)
    if shared and len(values) > shared + 1 and _names_kernel(frame, given[0][1]):
        geometry = [*values[1:3], values[shared]]
        return _launch(frame, node, given[0][1], geometry)
    if last not in program.relevant and not _is_told(frame, path, values):
        return call_unknown(frame, node, "::".join(path[-2:]), values) if values else NOTHING
    if len(context.active) > _DEEPEST:
        return NOTHING
    given = [(_passed(frame, value, argument), argument) for value, argument in given]
    if last in context.active or last not in program.macros.by_name:
        return _call_function(frame, node, path, given, constants)
    macros = program.macros_named(last, frame.viewpoint(node))
    covered, results = 0, []
    if (
        takes := [pair for pair in macros if pair[0].parameters is not None]
    ) and context.budget > 0:
        results.append(value := expand(frame, node, takes, [value for value, _ in given]))
        if not any(value.origin is one.origin for one in values):
            frame.note_use(node, last, value)
        for _, passes in takes:
            covered |= passes
    elif macros and re.fullmatch(r"\s*[\w:]+\s*", macros[-1][0].body or ""):  # another's name
        path = path_of(macros[0][0].body or "")
    outer = frame.passes
    if covered != EVERY and (outer & ~covered & ~HOSTS or not covered):
        frame.passes &= ~covered
        results.append(_call_function(frame, node, path, given, constants))
        frame.passes = outer
    return results[0] if results else NOTHING


def _is_told(frame: Frame, path: tuple[str, ...], values: Sequence[Value]) -> bool:
    """Whether a function that speaks of no warps is still worth following."""
    return (
        any(value.origin or value.role in (Role.BALLOT, Role.LANE) for value in values)
        or (frame.side is Side.DEVICE and bool(_NUMBERS_THREADS.search(path[-1])))
        or path[0] in ("wb", "rocprim", "hipcub")
        or "::".join(path[-2:]) in WIDTH_FUNCTIONS
        or bool(_QUERIES.search(path[-1]))
    )


def _passed(frame: Frame, value: Value, argument: Node) -> Value:
    """A mask or a step that is written as an argument is blamed there, and not in the callee."""
    if not value.narrow or value.origin or value.role is not Role.NONE or value.at:
        return value
    is_step = argument.type == "number_literal" and (16 in value.numbers or 32 in value.numbers)
    is_blamed = is_step or 0xFFFFFFFF in value.numbers
    return replace(value, at=frame.code.site(argument)) if is_blamed else value


def _call_function(
    frame: Frame, node: Node, path: tuple[str, ...], given: _Given, constants: _Given
) -> Value:
    name, values = "::".join(path[-2:]), [value for value, _ in given]
    is_reserved = name.startswith(("__", "wb::", "hipDev", "hipGet", "cu"))
    own = [] if name.startswith("wb::") else find(frame, path, "function")
    if (not own or (is_reserved and not name.startswith("__"))) and (
        value := call_intrinsic(frame, node, name, values)
    ):
        return value
    if path[-1] not in frame.context.program.relevant:
        own = [pair for pair in own if pair[0].size <= _SHORT]
    if name.startswith("__") and own:  # overloads for other types leave the vendor's in place
        own = [pair for pair in own if pair[0].template or not _calls_itself(pair[0])]
        if not own and (value := call_intrinsic(frame, node, name, values)):
            return value
    if own := [pair for pair in own if _can_follow(pair[0], len(given))]:
        value = _follow(frame, node, name, own, given, constants)
        if value.origin or value.role is not Role.NONE or value.numbers is not UNKNOWN:
            return value
        if not any(one.origin for one in values):
            return value
    elif len(given) == 1 and find(frame, path, "type"):
        return _convert(frame, node, node.child_by_field_name("function"), given)
    return call_unknown(frame, node, name, values)


def _calls_itself(function: Definition) -> bool:
    return function.code.of(function.node).count(function.name) > 1


def _call_without_arguments(frame: Frame, callee: Node) -> Value:
    return _call_named(frame, callee, callee, ())


HANDLERS = {"call_expression": _call, "call without arguments": _call_without_arguments}

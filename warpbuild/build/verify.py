"""Stage 5: reads each code object back, and checks its target, width and parameters."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..base.errors import BuildError, Location, Problem, fail
from ..engine.cache import Cache, digest
from ..model.spec import Parameter
from ..model.targets import Target
from ..model.unit import Entry, Unit, Variant
from ..vendors import vendor_of
from ..vendors.compiler import vendor_digest
from ..vendors.facts import Facts, Function
from .compile import CodeObject, Part
from .resources import Resources

__all__ = ["Verified", "verify"]

_REMEDY = "A compiler flag or a macro has changed the code: check `flags` and `defines`."
_LARGEST_ALIGNMENT = 8


@dataclass(frozen=True)
class Verified:
    object: CodeObject
    functions: dict[str, Function]  # by the planned entries' symbols
    constants: dict[tuple[str, str], int]  # of `cpp_constants`, by variant symbol and name


def verify(objects: Iterable[CodeObject], resources: Resources) -> list[Verified]:
    verified = []
    problems: list[Problem] = []
    for code in objects:
        functions: dict[str, Function] = {}
        constants: dict[tuple[str, str], int] = {}
        for part in code.parts:
            facts = _facts(code.target, part, resources.cache)
            prefix = vendor_of(code.target).symbol_prefix(code.unit)
            found = {name.removeprefix(prefix): one for name, one in facts.functions.items()}
            unit = code.unit.with_only(part.unit.variants)
            problems += _problems(code.target, unit, facts, found, resources.machine)
            functions |= {e.symbol: found[e.symbol] for e in part.unit.entries if e.symbol in found}
            constants |= _constants(part)
        verified.append(Verified(code, functions, constants))
    if problems:
        raise BuildError(problems)
    return verified


def _constants(part: Part) -> dict[tuple[str, str], int]:
    """Each value is a template argument, so every kind of object has it in a mangled name."""
    if not (planned := part.unit.cpp_constants):
        return {}
    found = re.findall(rb"11wb_constantILi(\d+)ELx(n?\d+)E", part.code)
    values = {int(number): int(value.replace(b"n", b"-")) for number, value in found}
    if len(values) != len(planned):
        at = Location(part.unit.kernel.path)
        raise fail("the code object lacks the values of `cpp_constants`", at, _REMEDY)
    return {pair: values[number] for pair, number in zip(planned, sorted(values), strict=True)}


def _facts(target: Target, part: Part, cache: Cache) -> Facts:
    vendor = vendor_of(target)
    key = digest("facts", part.code, part.log, vendor_digest(vendor.name))
    return cache.remember(key, Facts, lambda: vendor.read(target, part.code, part.log))


def _problems(
    target: Target, unit: Unit, facts: Facts, functions: dict[str, Function], machine: str
) -> Iterator[Problem]:
    at, targets = Location(unit.kernel.path), (target.name,)
    if facts.target != (planned := vendor_of(target).stated_target(target, machine)):
        yield Problem(f"the code object is for {facts.target}, not {planned}", at, _REMEDY, targets)
    for variant in unit.variants:
        for entry in variant.entries:
            if cause := _function_fault(unit, variant, entry, functions.get(entry.symbol)):
                yield Problem(cause, at, _REMEDY, targets, variant.label)
    # On a GPU target the compiler reports this. Here it would surface when the library loads.
    for name in facts.undefined:
        if name.startswith("_Z"):
            remedy = "Define the function in a header under `includes`."
            yield Problem(f"{name} is declared but not defined", at, remedy, targets)


def _function_fault(unit: Unit, variant: Variant, entry: Entry, found: Function | None) -> str:
    if not found:
        return f"the code object lacks the function {entry.symbol}"
    warp_size = unit.target.warp_size
    if found.warp_size not in (None, warp_size):
        return f"the code has a wavefront size of {found.warp_size}, not {warp_size}"
    layout = _layout(unit.entry_parameters(variant.case))
    if found.parameters not in (None, layout):
        return f"the parameters (offset, size) are {found.parameters}, not {layout}"
    if found.max_threads not in (None, entry.max_threads):
        return f"the code allows blocks of {found.max_threads} threads, not {entry.max_threads}"
    return ""


def _layout(planned: Iterable[Parameter]) -> list[tuple[int, int]]:
    layout, offset = [], 0
    for parameter in planned:
        offset += -offset % min(parameter.size, _LARGEST_ALIGNMENT)
        layout.append((offset, parameter.size))
        offset += parameter.size
    return layout

"""Stage 5: reads each code object back, and checks its target, width and parameters."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..base.errors import BuildError, Location, Problem, fail
from ..engine.cache import Cache, digest
from ..model.spec import Parameter
from ..model.unit import Entry, Variant
from ..vendors import vendor_of
from ..vendors.compiler import vendor_digest
from ..vendors.facts import Facts, Function
from .compile import CodeObject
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
    verified, problems = [], []
    for code in objects:
        facts = _facts(code, resources.cache)
        prefix = vendor_of(code.target).symbol_prefix(code.unit)
        functions = {name.removeprefix(prefix): found for name, found in facts.functions.items()}
        at, target = Location(code.unit.kernel.path), (code.target.name,)
        for cause, variant in _faults(code, facts, functions, resources.machine):
            problems.append(Problem(cause, at, _REMEDY, target, variant))
        # On a GPU target the compiler reports this. Here it would surface when the library loads.
        for name in facts.undefined:
            if name.startswith("_Z"):
                remedy = "Define the function in a header under `includes`."
                problems.append(Problem(f"{name} is declared but not defined", at, remedy, target))
        planned = [entry.symbol for entry in code.unit.entries if entry.symbol in functions]
        verified.append(
            Verified(code, {symbol: functions[symbol] for symbol in planned}, _constants(code))
        )
    if problems:
        raise BuildError(problems)
    return verified


def _constants(code: CodeObject) -> dict[tuple[str, str], int]:
    """Each value is a template argument, so every kind of object has it in a mangled name."""
    if not (planned := code.unit.cpp_constants):
        return {}
    found = re.findall(rb"11wb_constantILi(\d+)ELx(n?\d+)E", code.code)
    values = {int(number): int(value.replace(b"n", b"-")) for number, value in found}
    if len(values) != len(planned):
        raise fail(
            "the code object lacks the values of `cpp_constants`",
            Location(code.unit.kernel.path),
            _REMEDY,
        )
    return {pair: values[number] for number, pair in enumerate(planned)}


def _facts(code: CodeObject, cache: Cache) -> Facts:
    target, vendor = code.target, vendor_of(code.target)
    key = digest("facts", code.code, code.log, vendor_digest(vendor.name))
    return cache.remember(key, Facts, lambda: vendor.read(target, code.code, code.log))


def _faults(
    code: CodeObject, facts: Facts, functions: dict[str, Function], machine: str
) -> Iterator[tuple[str, str]]:
    """Each cause, with the variant that has it."""
    planned = vendor_of(code.target).stated_target(code.target, machine)
    if facts.target != planned:
        yield f"the code object is for {facts.target}, not {planned}", ""
    for variant in code.unit.variants:
        for entry in variant.entries:
            if entry.symbol not in functions:
                yield f"the code object lacks the function {entry.symbol}", variant.label
            elif cause := _function_fault(code, variant, entry, functions[entry.symbol]):
                yield cause, variant.label


def _function_fault(code: CodeObject, variant: Variant, entry: Entry, found: Function) -> str:
    warp_size = code.target.warp_size
    if found.warp_size not in (None, warp_size):
        return f"the code has a wavefront size of {found.warp_size}, not {warp_size}"
    layout = _layout(code.unit.entry_parameters(variant.case))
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

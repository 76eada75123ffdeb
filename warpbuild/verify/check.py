"""Fails the build if an object's target, wavefront size or parameters are not the planned ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..compile import CodeObject
from ..compile.simulator import simulator_prefix
from ..engine.cache import Cache, digest, folder_digest
from ..errors import BuildError, Location, Problem
from ..paths import PACKAGE_DIR
from ..plan import Entry, Parameter, Variant, parameters
from .facts import Facts, Function

__all__ = ["Verified", "verify"]

_REMEDY = "A compiler flag or a macro has changed the code: check `flags` and `defines`."
_LARGEST_ALIGNMENT = 8


@dataclass(frozen=True)
class Verified:
    object: CodeObject
    functions: dict[str, Function]  # by the planned entries' symbols


def verify(objects: Iterable[CodeObject], machine: str, cache: Cache) -> list[Verified]:
    verified, problems = [], []
    for code in objects:
        facts = _facts(code, cache)
        prefix = simulator_prefix(code.unit) if code.target.vendor == "sim" else ""
        functions = {name.removeprefix(prefix): found for name, found in facts.functions.items()}
        at, target = Location(code.unit.kernel.path), (code.target.name,)
        for cause, variant in _faults(code, facts, functions, machine):
            problems.append(Problem(cause, at, _REMEDY, target, variant))
        # On a GPU target the compiler reports this. Here it would surface when the library loads.
        for name in facts.undefined:
            if name.startswith("_Z"):
                remedy = "Define the function in a header under `includes`."
                problems.append(Problem(f"{name} is declared but not defined", at, remedy, target))
        planned = [entry.symbol for entry in code.unit.entries if entry.symbol in functions]
        verified.append(Verified(code, {symbol: functions[symbol] for symbol in planned}))
    if problems:
        raise BuildError(problems)
    return verified


def _facts(code: CodeObject, cache: Cache) -> Facts:
    def read() -> Facts:
        from . import readers  # slow to import, and a warm build needs none of them

        if code.target.vendor == "nvidia":
            ptx = code.target.is_ptx
            return readers.read_ptx(code.code) if ptx else readers.read_cubin(code.code, code.log)
        return (readers.read_amd if code.target.vendor == "amd" else readers.read_host)(code.code)

    key = digest(code.code, code.log, folder_digest(PACKAGE_DIR / "verify", "*.py"))
    return cache.remember(key, Facts, read)


def _faults(
    code: CodeObject, facts: Facts, functions: dict[str, Function], machine: str
) -> Iterator[tuple[str, str]]:
    """Each cause, with the variant that has it."""
    target = code.target
    planned = machine if target.vendor == "sim" else target.name
    if target.vendor == "nvidia" and not target.is_ptx:
        planned = target.processor.name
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
    layout = _layout(parameters(code.unit.kernel, variant.case))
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

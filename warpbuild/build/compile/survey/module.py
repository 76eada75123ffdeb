"""Turns a unit's IR, or the lack of it, into the findings of each entry."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ....model.spec import Parameter, Tensor
from ....model.unit import Unit, Variant, parameters
from ....vendors.debug_info import DebugInfo, describe
from .findings import Findings, SizeLimit
from .ir import read_functions
from .limits import Limits
from .terms import Term
from .walk import Inputs, walk

__all__ = ["PREFIX", "read_module", "unread"]

PREFIX = "wb_surveyed_"


def read_module(module: str, unit: Unit) -> dict[str, Findings]:
    functions, debug = dict(read_functions(module, PREFIX)), DebugInfo(module)
    found = {}
    for variant in unit.variants:
        params = parameters(unit.kernel, variant.case)
        integers = _integers(params)
        tensors = _tensors(params)
        read_only = [tensor.name for tensor in variant.case.tensors if tensor.role == "in"]
        unsigned = [t.name for t in variant.case.tensors if _is_unsigned(t, variant)]
        for entry in variant.entries:
            limits = Limits(params)
            inputs = Inputs(integers, tensors, read_only, unsigned, entry.block)
            used = walk(functions[entry.symbol], inputs, limits)
            # The outermost frame is the generated entry.
            needed = limits.needed(lambda instruction: describe(debug.frames(instruction)[:-1]))
            found[entry.symbol] = Findings(needed, tuple(sorted(used)))
    return found


def unread(unit: Unit, loaded: Collection[tuple[str, int]] | None) -> dict[str, Findings]:
    """Code that cannot be read may hold any size, and any offset, in an `int`."""
    found = {}
    for variant in unit.variants:
        params = parameters(unit.kernel, variant.case)
        tensors = _tensors(params)
        sizes = [
            term.text
            for (index, _), term in _integers(params).items()
            if params[index].source != "scalar"
        ]
        sizes += [f"span({name})" for name in tensors.values()]
        limits = tuple(SizeLimit(size, 32, True, True, (), "") for size in sizes)
        for entry in variant.entries:
            used = [name for i, name in tensors.items() if (entry.symbol, i) in (loaded or ())]
            found[entry.symbol] = Findings(limits, None if loaded is None else tuple(used))
    return found


def _tensors(params: Sequence[Parameter]) -> dict[int, str]:
    return {i: p.name for i, p in enumerate(params) if p.source in ("tensor", "scratch")}


def _is_unsigned(tensor: Tensor, variant: Variant) -> bool:
    return str(variant.values.get(tensor.dtype.text, tensor.dtype.text)).startswith("u")


def _integers(params: Sequence[Parameter]) -> dict[tuple[int, int], Term]:
    """By the numbers of the parameter and of its element."""
    terms = {}
    for index, parameter in enumerate(params):
        if parameter.source == "strides":
            for axis in range(parameter.size // 8):
                terms[index, axis] = Term.name(f"{parameter.name}[{axis}]")
        elif parameter.passed_as and not parameter.passed_as.is_float:
            terms[index, 0] = Term.name(parameter.name, 1 << 8 * parameter.size)
        elif parameter.source in ("dimension", "let"):
            terms[index, 0] = Term.name(parameter.name)
    return terms

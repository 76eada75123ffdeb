"""Turns a unit's IR, or the lack of it, into the findings of each entry."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...plan import Parameter, Unit, Variant, parameters
from ...spec import Scalar, Tensor
from ..debug_info import DebugInfo, describe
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
        tensors = {index: p.name for index, p in enumerate(params) if p.source == "tensor"}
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


def unread(unit: Unit, ptx: str) -> dict[str, Findings]:
    """Code that cannot be read may hold any size, and any offset, in an `int`."""
    found = {}
    loaded = set(re.findall(r"(?:\[|, )(\w+_param_\d+)", ptx))
    for variant in unit.variants:
        params = parameters(unit.kernel, variant.case)
        tensors = {index: p.name for index, p in enumerate(params) if p.source == "tensor"}
        sizes = [
            term.text
            for (index, _), term in _integers(params).items()
            if params[index].source != "scalar"
        ]
        sizes += [f"span({name})" for name in tensors.values()]
        limits = tuple(SizeLimit(size, 32, True, True, (), "") for size in sizes)
        for entry in variant.entries:
            used = [name for i, name in tensors.items() if f"{entry.symbol}_param_{i}" in loaded]
            found[entry.symbol] = Findings(limits, tuple(used) if ptx else None)
    return found


def _is_unsigned(tensor: Tensor, variant: Variant) -> bool:
    return str(variant.values.get(tensor.dtype.text, tensor.dtype.text)).startswith("u")


def _integers(params: Sequence[Parameter]) -> dict[tuple[int, int], Term]:
    """By the numbers of the parameter and of its element."""
    terms = {}
    for index, parameter in enumerate(params):
        match parameter.source, parameter.argument:
            case "strides", Tensor(shape=shape):
                for axis in range(len(shape)):
                    terms[index, axis] = Term.name(f"{parameter.name}[{axis}]")
            case "scalar", Scalar(host_dtype=dtype) if not dtype.is_float:
                terms[index, 0] = Term.name(parameter.name, 1 << 8 * dtype.size)
            case "dimension" | "let", _:
                terms[index, 0] = Term.name(parameter.name)
    return terms

"""Writes the survey's limits as C, over the helpers of runtime/narrowing.h."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ...model.spec import Kernel
from ...model.unit import Variant
from ..compile.survey import NAME, Findings, SizeLimit

__all__ = ["SizeChecks"]

_FUNCTIONS = {"min": "wb_least", "max": "wb_greatest", "div": "wb_quotient"}
_FUNCTION = re.compile(rf"\b({'|'.join(_FUNCTIONS)})\(")
_GEOMETRY = re.compile(r"(grid|block)Dim\.([xyz])")


@dataclass(frozen=True)
class _Check:
    limit: int  # its place in `SizeChecks.limits`
    value: str
    condition: str


@dataclass(frozen=True)
class _Step:
    index: int
    exact: tuple[_Check, ...]
    bounds: tuple[_Check, ...]


class SizeChecks:
    """One kernel's checks. Variants that need the same ones share a function."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.limits: dict[SizeLimit, int] = {}
        self.functions: dict[tuple[_Step, ...], int] = {}

    def function_for(self, variant: Variant, findings: Mapping[str, Findings]) -> int | None:
        steps = []
        for index, entry in enumerate(variant.entries if self._kernel.size_checks else ()):
            if limits := findings[entry.symbol].limits:
                exact = (self._check(limit, variant) for limit in limits if limit.is_exact)
                bounds = (self._check(limit, variant) for limit in limits if not limit.is_exact)
                steps.append(_Step(index, tuple(exact), tuple(bounds)))
        return self.functions.setdefault(tuple(steps), len(self.functions)) if steps else None

    def _check(self, limit: SizeLimit, variant: Variant) -> _Check:
        conditions = " && ".join(self._c(condition, variant) for condition in limit.conditions)
        index = self.limits.setdefault(limit, len(self.limits))
        return _Check(index, self._c(limit.value, variant), conditions)

    def _c(self, term: str, variant: Variant) -> str:
        text = NAME.sub(lambda match: self._name(match[0], variant), term)
        return _FUNCTION.sub(lambda match: f"{_FUNCTIONS[match[1]]}(", text)

    def _name(self, name: str, variant: Variant) -> str:
        if name.startswith("span("):
            tensors = [f"span({tensor.name})" for tensor in self._kernel.tensors]
            return f"wb_span(kernel, {tensors.index(name)}, args, call)"
        if match := _GEOMETRY.fullmatch(name):
            return f"(double)launch->{match[1]}[{'xyz'.index(match[2])}]"
        if name in variant.case.lets:
            return f"(double)call->lets[{list(variant.case.lets).index(name)}]"
        return f"(double)args->{name}"

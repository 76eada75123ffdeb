"""Stage 2: decides which variants exist for each target, and with which values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ..base.errors import BuildError, Problem, fail
from ..model.expr import ArithmeticFault, Expression, Symbol, Value, evaluate
from ..model.spec import Case, Kernel, Project, Step
from ..model.targets import Target
from ..model.unit import Entry, Unit, Variant, spell

__all__ = ["plan"]


def plan(project: Project) -> list[Unit]:
    """A unit for each kernel and target. One whose `build_if` never holds has no variants."""
    problems: list[Problem] = []
    units = [
        Unit(kernel, target, tuple(_variants(kernel, target, problems)))
        for kernel in project.kernels
        for target in project.targets
    ]
    if problems:
        raise BuildError(problems)
    return units


def _variants(kernel: Kernel, target: Target, problems: list[Problem]) -> Iterator[Variant]:
    symbols: set[str] = set()
    for case in kernel.cases:
        for combination in itertools.product(*(axis.values for axis in case.axes)):
            axes = {axis.name: value for axis, value in zip(case.axes, combination, strict=True)}
            words = {"case": case.name, **axes} if case.name else axes
            label = " ".join(f"{name}={spell(value)}" for name, value in words.items())
            symbol = "_".join(["wb", kernel.name, *map(spell, words.values())]).replace("-", "m")
            while any(_entry_symbol(symbol, step) in symbols for step in case.steps):
                symbol += "x"
            symbols |= {_entry_symbol(symbol, step) for step in case.steps}
            try:
                values = _Values(kernel, case, target, axes)
                if all(values.of(rule) for rule in case.build_if):
                    yield values.variant(label, symbol)
            except BuildError as error:
                problems += error.within(target.name, label)


def _entry_symbol(variant: str, step: Step) -> str:
    # runtime/devices.c joins them the same way.
    return f"{variant}_{step.name or 'kernel'}"


class _Values:
    """Evaluates build-time expressions for one variant on one target."""

    def __init__(
        self, kernel: Kernel, case: Case, target: Target, axes: Mapping[str, Value]
    ) -> None:
        self.case = case
        self.own_name = target.name
        self.target = target = target.real
        self.constants = {constant.name: constant for constant in case.constants}
        self.known: dict[str, Value] = {
            "warp_size": kernel.logical_warp or target.warp_size,
            "target.name": target.name,
            "target.vendor": target.vendor,
            "target.max_shared_bytes": target.processor.max_shared_bytes,
            "case": str(case.name),
            **axes,
        }

    def of(self, expression: Expression) -> Value:
        try:
            return evaluate(expression.root, self.lookup)
        except ArithmeticFault as fault:
            cause = f"'{expression.text}' {fault}{self.shown(expression)}"
            raise fail(cause, expression.text, "Exclude this variant with `build_if`.") from None

    def integer(self, expression: Expression) -> int:
        value = self.of(expression)
        assert isinstance(value, int)
        return int(value)

    def shown(self, expression: Expression) -> str:
        names = dict.fromkeys(symbol.name for symbol in expression.root.symbols())
        shown = [f"{name} = {spell(self.known[name])}" for name in names if name in self.known]
        return f", with {', '.join(shown)}" if shown else ""

    def lookup(self, symbol: Symbol) -> Value:
        if symbol.role == "let" and symbol.definition:
            return self.of(symbol.definition)
        return self.known[symbol.name] if symbol.name in self.known else self.constant(symbol.name)

    def constant(self, name: str) -> Value:
        constant, target = self.constants[name], self.target
        cubin = target.processor.name + target.suffix
        names = (self.own_name, target.name, cubin, target.processor.name)
        for key in (*names, target.vendor, "default"):
            if key in constant.by_target:
                self.known[name] = self.of(constant.by_target[key])
                return self.known[name]
        cause = f"the constant '{name}' has no value for this target"
        raise fail(cause, constant.name, "Add one for the target, its vendor, or `default`.")

    def variant(self, label: str, symbol: str) -> Variant:
        for name in self.constants:
            self.constant(name)
        for rule in self.case.require:
            if rule.known_at_build_time and not self.of(rule):
                cause = f"the requirement '{rule.text}' does not hold{self.shown(rule)}"
                raise fail(cause, rule.text, "Change the values, or exclude them with `build_if`.")
        defines = {name: self.of(value) for name, value in self.case.defines.items()}
        entries = tuple(self.entry(_entry_symbol(symbol, step), step) for step in self.case.steps)
        can_run = all(map(self.may_hold, self.case.run_if))
        return Variant(self.case, label, symbol, self.known, defines, entries, can_run)

    def may_hold(self, rule: Expression) -> bool:
        if rule.root.op in ("and", "or"):
            terms = (self.may_hold(Expression(rule.text, term)) for term in rule.root.operands)
            return all(terms) if rule.root.op == "and" else any(terms)
        with suppress(BuildError):  # a call may never get as far as this term
            return not rule.known_at_build_time or bool(self.of(rule))
        return True

    def entry(self, symbol: str, step: Step) -> Entry:
        limit = threads = self.target.processor.max_threads
        rule = step.block[0]
        extents: list[int] = []
        if all(extent.known_at_build_time for extent in step.block):
            extents = [self.integer(extent) for extent in step.block]
            threads = math.prod(extents) if min(extents) > 0 else min(extents)
        elif step.max_threads:
            rule, threads = step.max_threads, self.integer(step.max_threads)
        if not 1 <= threads <= limit:
            remedy = f"Keep it from 1 to {limit}, or exclude this variant with `build_if`."
            raise fail(f"the block has {threads} threads", rule.text, remedy)
        if step.shared and step.shared.known_at_build_time:
            shared, most = self.integer(step.shared), self.target.processor.max_shared_bytes
            if not 0 <= shared <= most:
                remedy = "Compare it with target.max_shared_bytes in `build_if`."
                cause = f"`shared` is {shared} bytes, and the target has {most}"
                raise fail(cause, step.shared.text, remedy)
        min_blocks = max(0, self.integer(step.min_blocks)) if step.min_blocks else 0
        can_run = not step.condition or self.may_hold(step.condition)
        return Entry(symbol, step, threads, min_blocks, tuple(extents), can_run)

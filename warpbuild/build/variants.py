"""Works out the values, functions and names of one kernel's variants for one target."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ..base.errors import BuildError, fail
from ..model.expr import ArithmeticFault, Expression, Needs, Symbol, Value, evaluate, spell
from ..model.spec import Axis, Case, Kernel, Step
from ..model.spec.scope import tuned_columns
from ..model.targets import Target
from ..model.unit import Entry, Variant

__all__ = ["Variants", "combinations", "label_of"]

_Values = Mapping[str, Value]


def combinations(axes: Sequence[Axis]) -> Iterator[_Values]:
    names = [axis.name for axis in axes]
    for values in itertools.product(*(axis.values for axis in axes)):
        yield dict(zip(names, values, strict=True))


def label_of(case: Case, axes: _Values, setting: _Values) -> str:
    words = {**({"case": case.name} if case.name else {}), **axes, **setting}
    return " ".join(f"{name}={spell(value)}" for name, value in words.items())


class Variants:
    """Those that compile to the same code get the same symbol."""

    def __init__(self, kernel: Kernel, target: Target) -> None:
        self._kernel, self._target = kernel, target
        self._symbols: dict[str, str] = {}  # by all that decides the code
        self._entries: set[str] = set()

    def make(self, case: Case, axes: _Values, setting: _Values) -> Variant | None:
        """None if `build_if` leaves it out. Make the untuned ones first, for their plain names."""
        label = label_of(case, axes, setting)
        try:
            values = _Evaluator(self._kernel, case, self._target, axes, setting)
            if not all(values.of(rule) for rule in case.build_if):
                return None
            variant = values.variant(label, setting)
        except BuildError as error:
            raise BuildError(error.within(self._target.name, label)) from None
        bounds = [(entry.max_threads, entry.min_blocks, entry.block) for entry in variant.entries]
        code = repr((sorted(variant.values.items()), variant.defines, bounds))
        if code not in self._symbols:
            built_in = [
                name
                for name in setting
                if name not in case.lets or case.lets[name].known_at_build_time
            ]
            words = (
                *filter(None, [case.name]),
                *axes.values(),
                *map(setting.__getitem__, built_in),
            )
            self._symbols[code] = self._new_symbol(case, words)
        symbol = self._symbols[code]
        entries = (replace(one, symbol=_entry_symbol(symbol, one.step)) for one in variant.entries)
        return replace(variant, symbol=symbol, entries=tuple(entries))

    def rank(self, case: Case, axes: _Values) -> int:
        """Its place in the order in which variants are tried."""
        return self._ranks[label_of(case, axes, {})]

    @functools.cached_property
    def _ranks(self) -> dict[str, int]:
        cases = self._kernel.cases
        labels = (label_of(case, axes, {}) for case in cases for axes in combinations(case.axes))
        return {label: rank for rank, label in enumerate(labels)}

    def siblings(self, case: Case, axes: _Values, setting: _Values) -> Iterator[Variant]:
        """The earlier variants of its case that this setting may let take its calls."""
        needs = functools.reduce(operator.or_, (rule.needs for rule in case.run_if), Needs.NOTHING)
        chosen = [axis.name for axis in self._kernel.choices if axis.name in axes]
        for other in combinations(case.axes) if needs & Needs.TUNING else ():
            if other == axes:
                break
            if all(other[n] == axes[n] for n in chosen) and (
                one := self.make(case, other, setting)
            ):
                if needs & Needs.CODE:
                    cause = (
                        "`run_if` has a tunable and a C++ constant, but another variant is first"
                    )
                    raise fail(cause, case.run_if[0].text)
                yield one

    def _new_symbol(self, case: Case, words: Sequence[Value]) -> str:
        symbol = "_".join(["wb", self._kernel.name, *map(spell, words)]).replace("-", "m")
        while any(_entry_symbol(symbol, step) in self._entries for step in case.steps):
            symbol += "x"
        self._entries |= {_entry_symbol(symbol, step) for step in case.steps}
        return symbol


def _entry_symbol(variant: str, step: Step) -> str:
    # runtime/devices.c joins them the same way.
    return f"{variant}_{step.name or 'kernel'}"


class _Evaluator:
    """Evaluates build-time expressions for one variant on one target."""

    def __init__(
        self, kernel: Kernel, case: Case, target: Target, axes: _Values, setting: _Values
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
            **{name: value for name, value in setting.items() if name in self.constants},
        }
        self.columns = tuned_columns(case.tunables, setting)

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
        if symbol.name in self.columns:
            return self.columns[symbol.name]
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

    def variant(self, label: str, setting: _Values) -> Variant:
        """It has no symbols yet."""
        for name in self.constants:
            if name not in self.known:
                self.constant(name)
        for rule in self.case.require:
            if rule.known_at_build_time and not self.of(rule):
                cause = f"the requirement '{rule.text}' does not hold{self.shown(rule)}"
                raise fail(cause, rule.text, "Change the values, or exclude them with `build_if`.")
        defines = {name: self.of(value) for name, value in self.case.defines.items()}
        entries = tuple(map(self.entry, self.case.steps))
        can_run = all(map(self.may_hold, self.case.run_if))
        return Variant(self.case, label, "", self.known, defines, entries, can_run, setting)

    def may_hold(self, rule: Expression) -> bool:
        if rule.root.op in ("and", "or"):
            terms = (self.may_hold(Expression(rule.text, term)) for term in rule.root.operands)
            return all(terms) if rule.root.op == "and" else any(terms)
        with suppress(BuildError):  # a call may never get as far as this term
            return not rule.known_at_build_time or bool(self.of(rule))
        return True

    def entry(self, step: Step) -> Entry:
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
        return Entry("", step, threads, min_blocks, tuple(extents), can_run)

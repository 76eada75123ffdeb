"""Works out the values, functions and names of one kernel's variants for one target."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from ..base.errors import BuildError, fail
from ..model.expr import ArithmeticFault, Expression, Symbol, Value, evaluate, spell
from ..model.spec import Axis, Case, Kernel, Step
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
        self._symbols: dict[tuple[Value, ...], str] = {}
        self._entries: set[str] = set()

    def make(self, case: Case, axes: _Values, setting: _Values) -> Variant | None:
        """None if `build_if` leaves it out."""
        label = label_of(case, axes, setting)
        constants = {name: value for name, value in setting.items() if name not in case.lets}
        if self._are_as_defined(case, axes, constants):
            constants = {}
        symbol = self._symbol(
            case, (*filter(None, [case.name]), *axes.values(), *constants.values())
        )
        try:
            values = _Evaluator(self._kernel, case, self._target, {**axes, **constants})
            is_built = all(values.of(rule) for rule in case.build_if)
            return values.variant(label, symbol, setting) if is_built else None
        except BuildError as error:
            raise BuildError(error.within(self._target.name, label)) from None

    def _are_as_defined(self, case: Case, axes: _Values, constants: _Values) -> bool:
        defined = _Evaluator(self._kernel, case, self._target, axes)
        with suppress(BuildError):
            return all(defined.constant(name) == value for name, value in constants.items())
        return False

    def _symbol(self, case: Case, words: tuple[Value, ...]) -> str:
        if words not in self._symbols:
            symbol = "_".join(["wb", self._kernel.name, *map(spell, words)]).replace("-", "m")
            while any(_entry_symbol(symbol, step) in self._entries for step in case.steps):
                symbol += "x"
            self._entries |= {_entry_symbol(symbol, step) for step in case.steps}
            self._symbols[words] = symbol
        return self._symbols[words]


def _entry_symbol(variant: str, step: Step) -> str:
    # runtime/devices.c joins them the same way.
    return f"{variant}_{step.name or 'kernel'}"


class _Evaluator:
    """Evaluates build-time expressions for one variant on one target."""

    def __init__(self, kernel: Kernel, case: Case, target: Target, given: _Values) -> None:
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
            **given,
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

    def variant(self, label: str, symbol: str, setting: _Values) -> Variant:
        for name in self.constants:
            if name not in self.known:
                self.constant(name)
        for rule in self.case.require:
            if rule.known_at_build_time and not self.of(rule):
                cause = f"the requirement '{rule.text}' does not hold{self.shown(rule)}"
                raise fail(cause, rule.text, "Change the values, or exclude them with `build_if`.")
        defines = {name: self.of(value) for name, value in self.case.defines.items()}
        entries = tuple(self.entry(_entry_symbol(symbol, step), step) for step in self.case.steps)
        can_run = all(map(self.may_hold, self.case.run_if))
        return Variant(self.case, label, symbol, self.known, defines, entries, can_run, setting)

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

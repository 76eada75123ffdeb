"""The names that one case's expressions can use."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ...base.errors import fail, suggest
from ..dtypes import DTYPES
from ..expr import Expression, Kind, Needs, Node, Symbol, Value, common_kind, parse
from ..targets import VENDORS, parse_target
from .types import Axis, Constant

__all__ = ["INTEGER", "Scope", "check_needs", "tuned_columns"]

INTEGER = (Kind.INT, Kind.BOOL)
_IS_TUNED, _TUNED = "wb_is_tuned", "wb_tuned_"

_BUILTINS = (
    Symbol("warp_size", "builtin", Kind.INT, Needs.TARGET),
    Symbol("target.name", "builtin", Kind.TEXT, Needs.TARGET),
    Symbol("target.vendor", "builtin", Kind.TEXT, Needs.TARGET),
    Symbol("target.max_shared_bytes", "builtin", Kind.INT, Needs.TARGET),
    Symbol("device.multiprocessors", "builtin", Kind.INT, Needs.DEVICE),
    Symbol("device.max_shared_bytes", "builtin", Kind.INT, Needs.DEVICE),
    Symbol("case", "builtin", Kind.TEXT, Needs.VARIANT),
)
_SOURCES = {
    Needs.CALL: "the call",
    Needs.DEVICE: "the device",
    Needs.CODE: "the compiled code",
    Needs.VARIANT: "the variant",
    Needs.TARGET: "the target",
}


def tuned_columns(tunables: Sequence[Axis], setting: Mapping[str, Value]) -> dict[str, Value]:
    """What the definitions of tunable lets read."""
    columns = {_TUNED + one.name: setting.get(one.name, 0) for one in tunables}
    return {**columns, _IS_TUNED: bool(setting)}


def check_needs(expression: Expression, allowed: Needs, what: str, remedy: str) -> None:
    for symbol in expression.root.symbols():
        for need, source in _SOURCES.items():
            if symbol.needs & need and not allowed & need:
                cause = f"{what} cannot use '{symbol.name}', which depends on {source}"
                raise fail(cause, expression.text, remedy)


class Scope:
    """Constants and lets are resolved on first use, so that either may use the other."""

    def __init__(self) -> None:
        self.constants: dict[str, Constant] = {}
        self.rules: list[Expression] = []
        self._symbols = {symbol.name: symbol for symbol in _BUILTINS}
        self._pending: dict[str, Callable[[], Symbol]] = {}
        self._hidden: dict[str, str] = {}
        self._resolving: list[str] = []

    def add(self, symbol: Symbol) -> None:
        self._symbols[symbol.name] = symbol

    def hide(self, name: str, reason: str) -> None:
        self._hidden[name] = reason

    def add_constant(self, name: str, text: str | Mapping[str, str], needs: Needs) -> None:
        self._pending[name] = lambda: self._constant(name, text, needs)

    def add_let(self, name: str, text: str, needs: Needs) -> None:
        def define() -> Symbol:
            definition = self.expression(text, f"the value of '{name}'")
            symbol = Symbol(name, "let", definition.kind, definition.needs | needs, definition)
            return _measured(symbol, [definition])

        self._pending[name] = define

    def make_tunable(self, axis: Axis) -> None:
        """Its own definition then holds only in the variants that are not tuned."""
        define = self._pending[axis.name]
        self._pending[axis.name] = lambda: _tunable(define(), axis)

    def resolve(self, name: str) -> Symbol:
        if name in self._symbols:
            return self._symbols[name]
        if name in self._resolving:
            cycle = " -> ".join([*self._resolving[self._resolving.index(name) :], name])
            raise fail(f"'{name}' depends on itself: {cycle}", name, "Break the cycle.")
        if name in self._hidden:
            raise fail(f"'{name}' {self._hidden[name]}", name, "No rule can use it.")
        if name not in self._pending:
            known = [*self._symbols, *self._pending]
            remedy = suggest(name, [*known, *DTYPES]) or f"The names here are: {', '.join(known)}."
            raise fail(f"unknown name '{name}'", name, remedy)
        self._resolving.append(name)
        self._symbols[name] = self._pending[name]()
        self._resolving.pop()
        return self._symbols[name]

    def expression(self, text: str, what: str, kinds: tuple[Kind, ...] = INTEGER) -> Expression:
        expression = parse(text, self.resolve)
        if kinds and expression.kind not in kinds:
            cause = f"{what} is {expression.kind.value}"
            raise fail(cause, text, f"It must be {kinds[0].value}.")
        self.rules.append(expression)
        return expression

    def at_build_time(self, text: str, what: str, kinds: tuple[Kind, ...] = INTEGER) -> Expression:
        expression = self.expression(text, what, kinds)
        remedy = "It is computed when building. `let` and `run_if` are computed on each call."
        check_needs(expression, ~Needs.RUN_TIME, what, remedy)
        return expression

    def _constant(self, name: str, text: str | Mapping[str, str], needs: Needs) -> Symbol:
        texts = {"default": text} if isinstance(text, str) else text
        by_target: dict[str, Expression] = {}
        for key, value in texts.items():
            if (target := _target_key(key)) in by_target:
                raise fail(f"the constant '{name}' has two values for {target}", key, "Keep one.")
            by_target[target] = self.at_build_time(value, f"the constant '{name}'", ())
        kinds = {expression.kind for expression in by_target.values()}
        if not (kind := common_kind(kinds)):
            cause = f"the constant '{name}' " + (
                "mixes kinds of value" if kinds else "has no value"
            )
            raise fail(cause, name, "Give it one kind of value on every target.")
        self.constants[name] = Constant(name, kind, by_target)
        for expression in by_target.values():
            needs |= expression.needs
        symbol = Symbol(name, "constant", kind, needs | Needs.TARGET)
        if list(by_target) == ["default"]:
            symbol = Symbol(name, "constant", kind, needs, by_target["default"])
        return _measured(symbol, list(by_target.values()))


def _tunable(symbol: Symbol, axis: Axis) -> Symbol:
    if symbol.kind not in INTEGER or axis.kind is not symbol.kind:
        cause = f"'{axis.name}' is {symbol.kind.value}, and `tunable` gives it {axis.kind.value}"
        raise fail(
            cause, axis.name, "List integers for an integer, or true and false for a condition."
        )
    needs = Needs.VARIANT | Needs.TUNING
    if symbol.role == "constant":
        return replace(symbol, needs=symbol.needs | needs, definition=None)
    # As columns of the dispatcher's table, so that a let's values can share one compiled function.
    columns = ((_IS_TUNED, Kind.BOOL), (_TUNED + axis.name, axis.kind))
    read = (
        Node("name", kind, symbol=Symbol(name, "constant", kind, needs)) for name, kind in columns
    )
    assert symbol.definition
    root = Node("if", symbol.kind, (*read, symbol.definition.root))
    definition = Expression(symbol.definition.text, root)
    return _measured(
        replace(symbol, needs=symbol.needs | needs, definition=definition), [definition]
    )


def _measured(symbol: Symbol, definitions: Sequence[Expression]) -> Symbol:
    roots = [definition.root for definition in definitions]
    return replace(symbol, depth=max(r.depth for r in roots), terms=max(r.terms for r in roots))


def _target_key(key: str) -> str:
    groups = ("default", *VENDORS)
    if key in groups:
        return key
    if not any(char.isdigit() for char in key):
        remedy = suggest(key, groups) or f"Use a target's name, or one of: {', '.join(groups)}."
        raise fail(f"unknown target '{key}'", key, remedy)
    return parse_target(key).name

"""Writes an expression as C, over the checked arithmetic of runtime/rules.h."""

from __future__ import annotations

from collections.abc import Iterable

from ...base.ctext import c_number, c_string
from ...model.dtypes import DType
from ...model.expr import Expression, Kind, Needs, Node, Symbol, Value

__all__ = ["c_expression", "c_value", "lets_used_by", "variant_symbols"]

_CHECKED = {
    **{"+": "add", "-": "sub", "*": "mul", "//": "floor_div", "%": "mod"},
    **{"<<": "shift_left", ">>": "shift_right"},
    **{name: name for name in ("ceil_div", "round_up", "log2", "next_pow2", "prev_pow2")},
}
_INFIX = ("not", "if", "and", "or", "&", "==", "!=", "<", "<=", ">", ">=")
_BUILTINS = {
    "warp_size": "call->warp_size",
    "case": "case_name",
    "target.name": "call->target->real_name",
    "target.vendor": "call->target->vendor_name",
    "target.max_shared_bytes": "call->target->max_shared_bytes",
    "device.multiprocessors": "call->multiprocessors",
    "device.max_shared_bytes": "call->max_shared_bytes",
}


def c_value(value: Value) -> str:
    if isinstance(value, DType):
        return f"WB_{value.name.upper()}"
    return c_string(value) if isinstance(value, str) else c_number(value)


def c_expression(expression: Expression) -> str:
    return _bare(expression.root)


def _in_variant(symbol: Symbol) -> bool:
    """Whether the value is a column of the table of variants."""
    return bool(symbol.needs & ~Needs.CHOICE) and symbol.role in ("axis", "constant")


def variant_symbols(rules: Iterable[Expression]) -> dict[str, Symbol]:
    """The columns that these rules read."""
    rules = list(rules)
    rules += [let.definition for let in lets_used_by(rules) if let.definition]
    symbols = (symbol for rule in rules for symbol in rule.root.symbols())
    return {symbol.name: symbol for symbol in symbols if _in_variant(symbol)}


def lets_used_by(rules: Iterable[Expression]) -> list[Symbol]:
    """In an order in which they can be computed."""
    used: dict[str, Symbol] = {}
    for rule in rules:
        used |= rule.dependencies()
    return [symbol for symbol in used.values() if symbol.role == "let"]


def _name(symbol: Symbol) -> str:
    if symbol.role == "builtin":
        return _BUILTINS[symbol.name]
    if symbol.role == "let":
        return f"let_{symbol.name}"
    if _in_variant(symbol):
        return f"variant->{symbol.name}"
    if symbol.definition:
        return _operand(symbol.definition.root)
    if symbol.dtype and symbol.dtype.name == "u64":
        return f"wb_from_u64(call, args->{symbol.name})"
    # C would convert a negative number to the unsigned type.
    widened = symbol.kind is Kind.DTYPE or (symbol.dtype and symbol.dtype.name == "u32")
    return f"{'(int64_t)' if widened else ''}args->{symbol.name}"


def _operand(node: Node) -> str:
    text = _bare(node)
    is_call = node.op in (*_CHECKED, "min", "max", "sizeof", "negate", "aligned")
    return text if is_call or node.op in ("literal", "name", "stride") else f"({text})"


def _bare(node: Node) -> str:
    arguments = ", ".join(map(_bare, node.operands)) if node.op not in _INFIX else ""
    if node.op in _CHECKED:
        return f"wb_{_CHECKED[node.op]}(call, {arguments})"
    match node.op, node.symbol:
        case "literal", _:
            return c_value(node.value)
        case "name", Symbol() as symbol:
            return _name(symbol)
        case "stride", Symbol(name):
            return f"args->{name}_stride[{node.value}]"
        case "given", Symbol(name) as tensor:
            return f"args->{name} || args->{name}_given" if tensor.optional else "true"
        case "aligned", Symbol(name):
            return f"wb_aligned(call, args->{name}, {arguments})"
        case "negate", _:
            return f"wb_sub(call, 0, {arguments})"
        case "min" | "max" | "sizeof", _:
            return f"wb_{node.op}({arguments})"
    return _infix(node, [_operand(operand) for operand in node.operands])


def _infix(node: Node, operands: list[str]) -> str:
    kinds = [operand.kind for operand in node.operands]
    match node.op, operands:
        case "not", [a]:
            return f"!{a}"
        case "if", [condition, a, b]:
            return f"{condition} ? {a} : {b}"
        case "and", [a, b]:
            return f"{a} && {b}" if node.kind is Kind.BOOL else f"{a} ? {b} : 0"
        case "or", [a, b]:
            return f"{a} || {b}" if node.kind is Kind.BOOL else f"(int64_t){a} ?: {b}"
        case sign, [a, b] if Kind.TEXT in kinds:
            return f"{'!' if sign == '!=' else ''}wb_same({a}, {b})"
        case sign, [a, b] if Kind.FLOAT in kinds:
            return f"(double){a} {sign} (double){b}"
    return f" {node.op} ".join(operands)

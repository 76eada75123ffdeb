"""Turns an expression's text into a typed tree. Python's parser reads it; nothing runs it."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from ...base.errors import BuildError, Text, fail, unknown
from .. import limits
from ..dtypes import DTYPES
from .arithmetic import INT64_MAX, INT64_MIN
from .numbers import read_number, to_single
from .tree import Expression, Kind, Node, Symbol, common_kind

__all__ = ["BUILTIN_FUNCTIONS", "parse"]

_ARITY = {
    "min": 0,
    "max": 0,
    "ceil_div": 2,
    "round_up": 2,
    "next_pow2": 1,
    "prev_pow2": 1,
    "log2": 1,
    "sizeof": 1,
    "given": 1,
    "aligned": 2,
}
BUILTIN_FUNCTIONS = tuple(_ARITY)

_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
}
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_INTEGERS = (Kind.INT, Kind.BOOL)
_NUMBERS = (*_INTEGERS, Kind.FLOAT)
_GRAMMAR = "Expressions have + - * // % << >> &, comparisons, and, or, not, and `a if c else b`."
_USES = {
    Kind.FLOAT: "Floats can only be compared.",
    Kind.DTYPE: "Compare it with == or !=, or take its sizeof().",
    Kind.TEXT: "Compare it with == or !=. For a switch, use the values true and false.",
    Kind.WIDE: "Rules compute in signed 64 bits. Use this value only in the body.",
}
_SIMPLIFY = "Simplify it, or compute the value in the body."
_C_HABITS = {"&&": "and", "||": "or", "?": "a if c else b", "!": "not"}
_STRING_NUMBER_OR_COMMENT = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
    r"|(?<![\w.])(?P<number>0[xX](?:[pP][+-]|[\w.]|'\w)*|\.?[0-9](?:[eE][+-]|[\w.]|'\w)*)|#"
)


def parse(text: str, resolve: Callable[[str], Symbol]) -> Expression:
    """`resolve` gives the symbol of a name, or raises."""
    source = Text(re.sub("[\r\n]", " ", text).strip(), text)
    if not source:
        raise fail("the value is empty", text, "Write an expression, or remove the key.")
    if len(source) > limits.EXPRESSION_CHARACTERS:
        cause = f"the expression is longer than {limits.EXPRESSION_CHARACTERS:,} characters"
        raise fail(cause, text, _SIMPLIFY)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(_for_python(source), mode="eval")
        return Expression(source, _Parser(source, resolve).value(tree.body))
    except (SyntaxError, ValueError) as error:
        if "too many nested" in str(error):
            raise _too_deep(text) from None
        habit = next((c for c in _C_HABITS if c in source.replace("!=", "")), None)
        remedy = f"Write `{_C_HABITS[habit]}` for `{habit}`." if habit else _GRAMMAR
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise fail(f"cannot read the expression '{source}': {reason}", text, remedy) from None
    except (RecursionError, MemoryError):
        raise _too_deep(text) from None


def _for_python(source: str) -> str:
    """Python cannot read all of C's numbers, so it gets zeros that take up the same columns."""

    def masked(match: re.Match[str]) -> str:
        if match[0] == "#":  # which would drop the rest, with every line that YAML joined to it
            remedy = "Put the comment above the key."
            raise fail("an expression cannot hold a comment", source, remedy)
        return "0" * len(match[0].encode()) if match["number"] else match[0]

    return _STRING_NUMBER_OR_COMMENT.sub(masked, source)


def _too_deep(text: str) -> BuildError:
    cause = f"the expression nests more than {limits.EXPRESSION_DEPTH} deep"
    return fail(f"{cause}, with its names written out", text, _SIMPLIFY)


class _Parser:
    def __init__(self, text: str, resolve: Callable[[str], Symbol]) -> None:
        self.text = text
        self.resolve = resolve

    def spelling(self, tree: ast.expr) -> str:
        return self.text.encode()[tree.col_offset : tree.end_col_offset].decode()

    def refuse(self, tree: ast.expr, cause: str, remedy: str = _GRAMMAR) -> BuildError:
        return fail(f"'{self.spelling(tree)}' {cause}", self.text, remedy)

    def typed(self, tree: ast.expr, kinds: tuple[Kind, ...] = _INTEGERS) -> Node:
        node = self.value(tree)
        if node.kind not in kinds:
            remedy = _USES.get(node.kind, _GRAMMAR)
            raise self.refuse(tree, f"is {node.kind.value}, not {kinds[0].value}", remedy)
        return node

    def value(self, tree: ast.expr) -> Node:
        node = self.unmeasured(tree)
        if node.depth > limits.EXPRESSION_DEPTH:
            raise _too_deep(self.text)
        if node.terms > limits.EXPRESSION_TERMS:
            cause = f"the expression has more than {limits.EXPRESSION_TERMS:,} terms"
            raise fail(f"{cause}, with its names written out", self.text, _SIMPLIFY)
        return node

    def unmeasured(self, tree: ast.expr) -> Node:
        match tree:
            case ast.Constant(value=bool() | str() as value):
                return Node(
                    "literal", Kind.TEXT if isinstance(value, str) else Kind.BOOL, (), value
                )
            case ast.Constant(value=int()):
                return self.number(tree, tree)
            case ast.UnaryOp(ast.USub(), ast.Constant(0) as digits) if digits.value is not False:
                return self.number(tree, digits)
            case ast.UnaryOp(ast.USub(), operand):
                return Node("negate", Kind.INT, (self.typed(operand),))
            case ast.UnaryOp(ast.Not(), operand):
                return Node("not", Kind.BOOL, (self.typed(operand),))
            case ast.Name() | ast.Attribute(value=ast.Name()):
                return self.name(tree)
            case ast.Subscript(ast.Name(name), index) if name.endswith("_stride"):
                return self.stride(tree, name.removesuffix("_stride"), index)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return Node(_OPERATORS[type(op)], Kind.INT, (self.typed(left), self.typed(right)))
            case ast.BinOp(op=ast.Div()):
                raise self.refuse(tree, "uses /", "Write // to round down, or ceil_div(a, b).")
            case ast.BoolOp(op, values):
                word = "and" if isinstance(op, ast.And) else "or"
                return _join(word, [self.typed(value) for value in values])
            case ast.Compare(left, ops, rights):
                links = zip([left, *rights], ops, rights, strict=False)
                return _join("and", [self.comparison(tree, *link) for link in links])
            case ast.IfExp(test, body, orelse):
                return self.conditional(
                    tree, self.typed(test), self.value(body), self.value(orelse)
                )
            case ast.Call(ast.Name(name), arguments, []):
                return self.call(tree, name, arguments)
        raise self.refuse(tree, "is not part of the expression language")

    def number(self, tree: ast.expr, digits: ast.expr) -> Node:
        """`tree` is the digits, or their negation."""
        try:
            value = read_number(self.spelling(digits))
        except ValueError as error:
            remedy = "Write one as C does, such as 12, 0xffu, 1ull or 0.5f."
            raise self.refuse(tree, str(error), remedy) from None
        value = value if tree is digits else -value
        if isinstance(value, float):
            return Node("literal", Kind.FLOAT, value=value)
        if value < INT64_MIN:
            raise self.refuse(tree, "does not fit in 64 bits", "Use a smaller number.")
        return Node("literal", Kind.WIDE if value > INT64_MAX else Kind.INT, value=value)

    def name(self, tree: ast.expr) -> Node:
        name = ast.unparse(tree)
        if name in ("true", "false"):
            return Node("literal", Kind.BOOL, value=name == "true")
        if name in DTYPES:
            return Node("literal", Kind.DTYPE, value=DTYPES[name])
        symbol = self.resolve(Text(name, self.text))
        if symbol.kind is Kind.TENSOR:
            remedy = f"Use one of its dimensions, given({name}) or aligned({name}, 16)."
            raise self.refuse(tree, "is a tensor, whose contents no rule can read", remedy)
        return Node("name", symbol.kind, symbol=symbol)

    def tensor(self, tree: ast.expr) -> Symbol:
        if isinstance(tree, ast.Name):
            symbol = self.resolve(Text(tree.id, self.text))
            if symbol.kind is Kind.TENSOR:
                return symbol
        raise self.refuse(tree, "is not a tensor", "Name a tensor argument.")

    def stride(self, tree: ast.expr, name: str, index: ast.expr) -> Node:
        tensor = self.tensor(ast.copy_location(ast.Name(name), tree))
        if not tensor.strides:
            raise self.refuse(tree, "does not exist", f"Declare '{name}' as `strided`.")
        node = self.typed(index)
        count = tensor.strides
        if (
            node.op != "literal"
            or not isinstance(node.value, int)
            or not -count <= node.value < count
        ):
            raise self.refuse(tree, "has no such index", f"Write a number from 0 to {count - 1}.")
        return Node("stride", Kind.INT, value=int(node.value) % count, symbol=tensor)

    def comparison(self, tree: ast.expr, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Node:
        if type(op) not in _COMPARISONS:
            raise self.refuse(tree, "uses `in` or `is`", "Write == or !=, joined by `or`.")
        sign, a, b = _COMPARISONS[type(op)], self.value(left), self.value(right)
        if Kind.WIDE in (a.kind, b.kind):
            raise self.refuse(tree, f"compares {Kind.WIDE.value}", _USES[Kind.WIDE])
        if a.kind in _NUMBERS and b.kind in _NUMBERS:
            return Node(sign, Kind.BOOL, (_at_precision_of(b, a), _at_precision_of(a, b)))
        if a.kind is not b.kind:
            remedy = "Compare values of one kind. Dtypes are written without quotes."
            raise self.refuse(tree, f"compares {a.kind.value} with {b.kind.value}", remedy)
        if sign not in ("==", "!="):
            raise self.refuse(tree, f"orders {a.kind.value}", "Use == or !=.")
        return Node(sign, Kind.BOOL, (a, b))

    def conditional(self, tree: ast.expr, test: Node, a: Node, b: Node) -> Node:
        if not (kind := common_kind({a.kind, b.kind})):
            remedy = "Give both branches one kind."
            raise self.refuse(tree, f"is either {a.kind.value} or {b.kind.value}", remedy)
        return Node("if", kind, (test, a, b))

    def call(self, tree: ast.expr, name: str, arguments: list[ast.expr]) -> Node:
        if name not in _ARITY:
            raise unknown("function", name, BUILTIN_FUNCTIONS, self.text)
        arity = _ARITY[name]
        if len(arguments) != (arity or max(2, len(arguments))):
            remedy = f"Pass {arity or 'at least 2'}."
            raise self.refuse(tree, f"has {len(arguments)} argument(s)", remedy)
        if name == "sizeof":
            return Node(name, Kind.INT, (self.typed(arguments[0], (Kind.DTYPE,)),))
        if name in ("given", "aligned"):
            operands = tuple(map(self.typed, arguments[1:]))
            return Node(name, Kind.BOOL, operands, symbol=self.tensor(arguments[0]))
        nodes = [self.typed(argument) for argument in arguments]
        if arity:
            return Node(name, Kind.INT, tuple(nodes))
        return reduce(lambda a, b: Node(name, Kind.INT, (a, b)), nodes)


def _join(word: str, nodes: list[Node]) -> Node:
    def pair(a: Node, b: Node) -> Node:
        return Node(word, Kind.BOOL if a.kind is b.kind is Kind.BOOL else Kind.INT, (a, b))

    return reduce(pair, nodes)


def _at_precision_of(other: Node, node: Node) -> Node:
    """Rounds a literal that meets an f32 scalar, so that `p == 0.1` holds when p is 0.1."""
    single = other.symbol and other.symbol.dtype and other.symbol.dtype.host_type == "float"
    if single and node.op == "literal" and isinstance(node.value, float) and abs(node.value) < 3e38:
        return replace(node, value=float(to_single(node.value)))
    return node

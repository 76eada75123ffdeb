"""The rule language: a typed subset of Python with checked 64-bit integers."""

from .arithmetic import FUNCTIONS, ArithmeticFault
from .evaluate import COMPARISONS, evaluate
from .numbers import Integer, device_number, read_number, untyped
from .parse import BUILTIN_FUNCTIONS, parse
from .tree import Expression, Kind, Needs, Node, Symbol, Value, common_kind, spell

__all__ = [
    "BUILTIN_FUNCTIONS",
    "COMPARISONS",
    "FUNCTIONS",
    "ArithmeticFault",
    "Expression",
    "Integer",
    "Kind",
    "Needs",
    "Node",
    "Symbol",
    "Value",
    "common_kind",
    "device_number",
    "evaluate",
    "parse",
    "read_number",
    "spell",
    "untyped",
]

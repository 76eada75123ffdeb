"""The rule language: a typed subset of Python with checked 64-bit integers."""

from .arithmetic import FUNCTIONS, ArithmeticFault
from .evaluate import evaluate
from .parse import BUILTIN_FUNCTIONS, parse
from .tree import Expression, Kind, Needs, Node, Symbol, Value

__all__ = [
    "BUILTIN_FUNCTIONS",
    "FUNCTIONS",
    "ArithmeticFault",
    "Expression",
    "Kind",
    "Needs",
    "Node",
    "Symbol",
    "Value",
    "evaluate",
    "parse",
]

"""How large an integer of a kernel gets, and what each operation makes of that."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from .terms import Term, greatest, least, quotient

__all__ = ["UNKNOWN", "Knowledge", "Value", "bounded", "compute", "either"]

_LONGEST_TERM = 300  # characters
_ONE = Term.number(1)
# No size is multiplied by a large odd constant. A hash is, and is meant to wrap.
_HASH_MULTIPLIERS_FROM = 1 << 16


class Knowledge(enum.IntEnum):
    PARTIAL = 0  # it gets this large, and data or a loop may add more
    BOUND = 1  # the most that it gets, over all threads
    EXACT = 2  # the same in every thread


@dataclass(frozen=True)
class Value:
    """What the integer would be if no operation wrapped."""

    term: Term
    knowledge: Knowledge
    is_signed: bool = False  # whether signed arithmetic made it
    narrowed_by: str = ""  # the instruction that took it from 64 bits

    @property
    def constant(self) -> int | None:
        return self.term.constant if self.knowledge is Knowledge.EXACT else None


UNKNOWN = Value(Term.number(0), Knowledge.PARTIAL)


def _made(term: Term, knowledge: Knowledge) -> Value:
    return Value(term, knowledge) if len(term.text) <= _LONGEST_TERM else UNKNOWN


def bounded(value: Value, most: Term) -> Value:
    term = most if value.knowledge is Knowledge.PARTIAL else least(value.term, most)
    return _made(term, Knowledge.BOUND)


def either(a: Value, b: Value) -> Value:
    if a == b:
        return a
    knowledge = min(a.knowledge, b.knowledge, Knowledge.BOUND)
    return _made(greatest(a.term, b.term), knowledge)


def compute(operation: str, a: Value, b: Value) -> Value:
    """`operation` is an instruction of LLVM's with two operands, or min or max."""
    knowledge = min(a.knowledge, b.knowledge)
    if operation in ("shl", "lshr", "ashr"):
        if b.constant is None or not 0 <= b.constant < 64:
            return UNKNOWN
        operation = "mul" if operation == "shl" else "div"
        b = Value(Term.number(1 << b.constant), Knowledge.EXACT)
    match operation:
        case "add":
            return _made(a.term + b.term, knowledge)
        case "sub" if b.knowledge is Knowledge.EXACT:
            return _made(a.term - b.term, knowledge)
        case "sub" if a.knowledge is Knowledge.EXACT:
            return Value(a.term, Knowledge.BOUND)
        case "mul":
            return _product(a, b)
        case "div" | "sdiv" | "udiv" if b.knowledge is Knowledge.EXACT:
            return _made(quotient(a.term, b.term), knowledge)
        case "srem" | "urem" if b.knowledge is not Knowledge.PARTIAL:
            return bounded(a, b.term - _ONE)
        case "and":
            mask, other = (a, b) if b.knowledge is Knowledge.PARTIAL or a.constant else (b, a)
            if mask.knowledge is Knowledge.PARTIAL:
                return UNKNOWN
            if (mask.constant or 0) < 0:  # rounds down
                return Value(other.term, min(other.knowledge, Knowledge.BOUND))
            return bounded(other, mask.term)
        case "min":
            if knowledge is Knowledge.EXACT:
                return _made(least(a.term, b.term), knowledge)
            known, other = (a, b) if a.knowledge > b.knowledge else (b, a)
            return bounded(other, known.term) if known.knowledge else UNKNOWN
        case "max":
            return either(a, b)
    return UNKNOWN


def _product(a: Value, b: Value) -> Value:
    constants = [abs(value.constant) for value in (a, b) if value.constant]
    if any(constant % 2 and constant >= _HASH_MULTIPLIERS_FROM for constant in constants):
        return UNKNOWN
    return _made(a.term * b.term, min(a.knowledge, b.knowledge))

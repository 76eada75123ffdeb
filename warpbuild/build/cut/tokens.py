"""Splits preprocessed C++ into tokens, of which a pair of brackets with its content is one."""

from __future__ import annotations

import re
from typing import NamedTuple

__all__ = ["LITERAL", "RAW_STRING", "Token", "tokens_of"]

RAW_STRING = r'(?<![\w])(?:u8|[uUL])?R"(?P<delimiter>[^(\s]*)\((?s:.*?)\)(?P=delimiter)"'
LITERAL = RAW_STRING + (
    r"""|"(?:\\.|[^"\\\n])*"|(?<![\w.])\.?\d(?:[eEpP][+-]|'?[\w.])*|'(?:\\.|[^'\\\n])+'"""
)
_TOKEN = re.compile(rf"{LITERAL}|[\w$]+|::|->|<<|[<>=!]=|\S")
_BRACKET = re.compile(rf"{LITERAL}|[][(){{}}]")


class Token(NamedTuple):
    text: str  # of a pair of brackets, only the opening one
    start: int
    end: int


def tokens_of(code: str, start: int, end: int) -> list[Token]:
    tokens = []
    while match := _TOKEN.search(code, start, end):
        start = _closing(code, match.start(), end) if match[0] in ("(", "[", "{") else match.end()
        tokens.append(Token(match[0], match.start(), start))
    return tokens


def _closing(code: str, start: int, end: int) -> int:
    depth = 0
    for match in _BRACKET.finditer(code, start, end):
        depth += (match[0] in ("(", "[", "{")) - (match[0] in (")", "]", "}"))
        if not depth:
            return match.end()
    return end

"""The tree-sitter grammar, and text that knows its lines.

The grammar counts bytes. It is only given ASCII, so that its offsets also index the text.
"""

from __future__ import annotations

import functools
import re
from bisect import bisect_right
from collections.abc import Iterator

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from ..base.text import encode

__all__ = [
    "WORD",
    "Lines",
    "Node",
    "blank",
    "closing",
    "parse",
    "parts",
    "split_words",
    "without_comments",
    "word_set",
]

WORD = re.compile(r"\b[A-Za-z_]\w*")

_NOT_CODE = re.compile(
    r"""//(?:\\[ \t]*\n|[^\n])*
      | /\*.*?(?:\*/|\Z)
      | R"([^(\s"\\]{0,16})\(.*?(?:\)\1"|\Z)
      | "(?:\\.|[^"\\\n])*"
      | '(?<![0-9A-Fa-f]')(?:\\.[0-9A-Fa-f]{0,8}|[^'\\\n])'""",
    re.DOTALL | re.VERBOSE,
)
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_SEPARATORS = "".join(chr(n) if re.match(r"\w", chr(n)) else " " for n in range(128))
_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}
_NEWLINE = re.compile("\n")


class Lines:
    """Turns offsets into line numbers."""

    def __init__(self, text: str, first: int = 1) -> None:
        self.starts = [0, *map(re.Match.end, _NEWLINE.finditer(text))]
        self.above = first - 1  # lines, before the text begins

    def at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) + self.above


@functools.cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cuda.language()))


def parse(text: str) -> Node:
    return _parser().parse(encode(text)).root_node


def parts(node: Node | None) -> Iterator[Node]:
    """The named children, without the scraps that the grammar could not place."""
    return (child for child in node.named_children if not child.is_error) if node else iter(())


def split_words(text: str) -> list[str]:
    """As WORD finds them, but much faster, and with numbers too."""
    return text.translate(_SEPARATORS).split()


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def blank(text: str) -> str:
    """Spaces, with the same length and line breaks."""
    return "\n".join(" " * len(line) for line in text.split("\n"))


def without_comments(text: str) -> str:
    """Also empties strings and characters, and puts `_` for other alphabets. Nothing moves."""

    def replace(match: re.Match[str]) -> str:
        found = match[0]
        if found[0] == "/":
            return blank(found)
        return ("0" if found[0] == "'" else '""') + blank(found[1 if found[0] == "'" else 2 :])

    code = _NOT_CODE.sub(replace, text)
    return (
        code if code.isascii() else _NOT_ASCII.sub(lambda m: "_" if m[0].isalnum() else " ", code)
    )


def closing(text: str, opening: int, within: int = 2000) -> int:
    """The offset after the bracket that closes this one, or 0 if none does soon."""
    depth = 0
    for match in _BRACKETS[text[opening]].finditer(text, opening, opening + within):
        depth += 1 if match[0] == text[opening] else -1
        if depth == 0:
            return match.end()
    return 0

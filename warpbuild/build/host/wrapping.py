"""Breaks the long lines of generated C, whose names and rules are the user's and of any length."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from ...base.generator import WIDTH

__all__ = ["wrap_c"]

_CONTINUATION = " " * 4
_COMMENT = re.compile(r"(?P<indent> *)(?P<code>[^\"]*?;)? *(?:/\*|\*) (?P<text>.*?)(?P<end> \*/)?")
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\'.\'|/\*.*?\*/|.')
_CHARACTER = re.compile(r"\\[0-7]{3}|\\.|.")
_DEPTH_IN_COLUMNS = 30  # a break within one more pair of brackets must gain this much
_OPERATOR_IN_COLUMNS = 10


def wrap_c(text: str) -> str:
    """A name that is longer than a line stays whole."""
    return "".join(f"{piece}\n" for line in text.splitlines() for piece in _wrap(line))


def _wrap(line: str) -> Iterator[str]:
    if len(line) <= WIDTH or line.startswith("#"):
        yield line
    elif comment := _COMMENT.fullmatch(line):
        yield from _wrap_comment(line, comment)
    else:
        indent = line[: len(line) - len(line.lstrip())] + _CONTINUATION
        while len(line) > WIDTH and (parts := _split(line, len(indent))):
            yield parts[0]
            line = indent + parts[1]
        yield line


def _wrap_comment(line: str, comment: re.Match[str]) -> Iterator[str]:
    """One that follows a declaration moves above it."""
    indent, opens = comment["indent"], not line.lstrip().startswith("*")
    later = f"{indent} * " if opens else f"{indent}* "
    lines = textwrap.wrap(
        comment["text"],
        WIDTH - len(" */"),
        initial_indent=f"{indent}/* " if opens else later,
        subsequent_indent=later,
        break_on_hyphens=False,
    )
    yield from (*lines[:-1], lines[-1] + (comment["end"] or ""))
    if comment["code"]:
        yield from _wrap(indent + comment["code"])


def _split(line: str, least: int) -> tuple[str, str] | None:
    """At the best place within the width: late in the line, and in few brackets."""
    places: list[tuple[int, int]] = []
    depth = 0
    for token in _TOKEN.finditer(line):
        text, end = token[0], token.end()
        depth += (text in "([{") - (text in ")]}")
        # A string leaves room for what closes it, as `"},` does.
        if end > WIDTH + (text == " ") - 3 * text.startswith('"'):
            # A string that fits no line continues in a second one.
            if text.startswith('"') and (len(text) + least > WIDTH - 3 or not places):
                return _split_string(line, token.start()) or _best(line, places)
            break
        if least < end - 1 and (text == " " or (text in "({" and end <= WIDTH)):
            is_after_comma = line[end - 2] == ","
            cost = depth * _DEPTH_IN_COLUMNS + (not is_after_comma) * _OPERATOR_IN_COLUMNS
            cost -= _DEPTH_IN_COLUMNS * (line[end - 2 : end + 1] == ", .")  # before a field
            places.append((end - cost, end))
    return _best(line, places)


def _best(line: str, places: list[tuple[int, int]]) -> tuple[str, str] | None:
    if not places:
        return None
    _, end = max(places)
    return line[:end].rstrip(), line[end:].lstrip()


def _split_string(line: str, start: int) -> tuple[str, str] | None:
    characters = [c for c in _CHARACTER.finditer(line, start + 1) if c.end() < WIDTH - 3]
    ends = [c.end() for c in characters if c[0] in (" ", "\\n")] or [c.end() for c in characters]
    return (f'{line[: ends[-1]]}"', f'"{line[ends[-1] :]}') if ends else None

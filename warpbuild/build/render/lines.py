"""Carries template line numbers through Jinja, and turns them into #line directives.

A loop or a condition shifts every line below it, so each line of the template's text gets a mark
before Jinja compiles it. After rendering, the first mark in a line says where it came from.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jinja2 import nodes

from ...base.ctext import c_string

__all__ = ["Line", "add_marks", "read_marks", "with_directives", "without_false_tags"]

_MARK = re.compile("\0(\\d+):(\\d+)\0")
_GAP = "\0\0"  # keeps two characters apart until they are rendered
_LEXEME = re.compile(r"""//.*|/\*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|R"([^(\s]*)\(""")
_MOST_BLANK_LINES = 2  # across a longer gap, a directive reads better


@dataclass(frozen=True)
class Line:
    file: int
    number: int
    text: str
    starts_in_code: bool  # not within a comment, a raw string or a continued line


def without_false_tags(source: str) -> str:
    """Inline PTX writes a vector of operands as {%0, %1}, and no Jinja tag starts like that."""
    return re.sub(r"\{(?=%[\d%\[])", "{" + _GAP, source)


def add_marks(node: nodes.Node, file: int, first_line: int = 0) -> None:
    # A captured block, or a macro's first line, may be a value that filters work on.
    if isinstance(node, nodes.AssignBlock | nodes.FilterBlock):
        return
    if isinstance(node, nodes.Macro | nodes.CallBlock):
        first_line = node.lineno
    if isinstance(node, nodes.Output):
        node.nodes = [part for child in node.nodes for part in _marked(child, file, first_line)]
        return
    for child in node.iter_child_nodes():
        add_marks(child, file, first_line)


def _marked(node: nodes.Expr, file: int, first_line: int) -> Iterator[nodes.Expr]:
    def mark(line: int) -> str:
        return f"\0{file}:{line}\0" if line > first_line else ""

    if not isinstance(node, nodes.TemplateData):
        yield nodes.TemplateData(mark(node.lineno), lineno=node.lineno)
        yield node
        return
    lines = []
    for number, line in enumerate(node.data.split("\n"), node.lineno):
        text = line.lstrip()
        lines.append(line[: len(line) - len(text)] + mark(number) + text if text else line)
    yield nodes.TemplateData("\n".join(lines), lineno=node.lineno)


def read_marks(rendered: str) -> Iterator[Line]:
    file, number, closer, continued = 0, 1, "", False
    for marked in rendered.split("\n"):
        if mark := _MARK.search(marked):
            file, number = int(mark[1]), int(mark[2])
        text = _MARK.sub("", marked).replace(_GAP, "")
        yield Line(file, number, text, not closer and not continued)
        closer, continued = _left_open(text, closer), text.rstrip().endswith("\\")


def _left_open(text: str, closer: str) -> str:
    """What must come to end the comment or raw string that is open at the end of this line."""
    position = 0
    while True:
        if closer:
            if (end := text.find(closer, position)) < 0:
                return closer
            position = end + len(closer)
        if not (match := _LEXEME.search(text, position)):
            return ""
        position = match.end()
        closer = "*/" if match[0] == "/*" else "" if match[1] is None else f'){match[1]}"'


def with_directives(lines: Sequence[Line], file_names: Sequence[str]) -> Iterator[str]:
    file, expected = -1, 0
    skipping = False
    for line in lines:
        if line.starts_in_code:
            if not line.text.strip():
                continue
            gap = line.number - expected
            if line.file != file:
                yield f"#line {line.number} {c_string(file_names[line.file])}"
            elif skipping or not 0 <= gap <= _MOST_BLANK_LINES:
                yield f"#line {line.number}"
            else:
                yield from [""] * gap
            file, expected = line.file, line.number
            # The directives in a branch that the preprocessor skips have no effect.
            skipping = bool(re.match(r"\s*#\s*(else|elif|endif)", line.text))
        yield line.text
        expected += 1

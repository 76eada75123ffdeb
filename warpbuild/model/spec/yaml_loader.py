"""Parses YAML text into nodes, within the limits on nesting and on what aliases expand to."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import yaml

from ...base.errors import BuildError, Location, fail
from .. import limits

__all__ = ["NULL", "compose", "is_blank", "swallowed_item"]

NULL = "tag:yaml.org,2002:null"
_ODD_INDENT = re.compile(r"^ *([^\S\n\t ])", re.MULTILINE)


def compose(text: str, path: Path) -> yaml.Node | None:
    text = "\n".join(map(_tidy, text.split("\n")))
    if odd := _ODD_INDENT.search(text):
        at = Location(path, text.count("\n", 0, odd.start()) + 1)
        cause = f"the indentation holds U+{ord(odd[1]):04X}, which only looks like a space"
        raise fail(cause, at, "Type the spaces again.")
    try:
        loader, documents = _Loader(text, path), []
        while loader.check_node():
            if (node := loader.get_node()) and not is_blank(node):
                documents.append(node)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, path) from None
    except yaml.reader.ReaderError as error:
        at = Location(path, text.count("\n", 0, error.position) + 1)
        raise fail("the file holds a control character", at, "Remove it.") from None
    except (ValueError, OverflowError):
        at = Location(path, loader.line + 1)
        raise fail(
            "invalid YAML: an escape or a number is out of range", at, "Correct it."
        ) from None
    if len(documents) > 1:
        at = Location(path, documents[1].start_mark.line + 1)
        raise fail("a second YAML document starts here", at, "Remove the `---` above it.")
    return documents[0] if documents else None


def is_blank(node: yaml.Node) -> bool:
    return node.tag == NULL and not node.value


def _tidy(line: str) -> str:
    """YAML allows tabs after the indentation, but PyYAML does not."""
    line = line.replace("\N{NO-BREAK SPACE}", " ")  # from text that was copied off a web page
    content = line.lstrip()
    return (line[: len(line) - len(content)] + content.replace("\t", " ")).rstrip()


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path = path
        self._depth = self._values = self._characters = 0
        self._weights: dict[int, tuple[int, int]] = {}  # values and characters, by node id

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        at = Location(self._path, event.start_mark.line + 1)
        if self._depth >= limits.YAML_DEPTH:
            raise fail(f"the YAML nests more than {limits.YAML_DEPTH} deep", at, "Flatten it.")
        before = self._values, self._characters
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor and is_blank(node):
            cause = f"YAML reads '&{event.anchor}' as an anchor, which leaves no value"
            raise fail(cause, at, "Write the value, or remove the `&`.")
        if not isinstance(event, yaml.AliasEvent):
            self._count(1, len(node.value) if isinstance(node, yaml.ScalarNode) else 0, at)
            self._weights[id(node)] = self._values - before[0], self._characters - before[1]
        elif id(node) in self._weights:
            self._count(*self._weights[id(node)], at)
        else:
            raise fail(f"the alias *{event.anchor} is inside itself", at, "Remove it.")
        return node

    def _count(self, values: int, characters: int, at: Location) -> None:
        self._values += values
        self._characters += characters
        for count, most, what in (
            (self._values, limits.YAML_VALUES, "values"),
            (self._characters, limits.FILE_BYTES, "characters"),
        ):
            if count > most:
                cause = f"the YAML holds more than {most:,} {what}, with its aliases written out"
                raise fail(cause, at, "Shorten it, or use fewer aliases.")

    def fetch_tag(self) -> None:
        if not re.match(r"!!str +[\w\"']", self.prefix(80)):  # every value is text already
            raise fail(
                "YAML reads a leading `!` as a tag, and drops it",
                Location(self._path, self.line + 1),
                "In a rule, write `not` for `!`. Put other text in quotes.",
            )
        super().fetch_tag()

    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        # The scanner runs far ahead of the nodes, and slows with each open bracket.
        if self.flow_level >= limits.YAML_DEPTH:
            at = Location(self._path, self.line + 1)
            raise fail(f"the YAML nests more than {limits.YAML_DEPTH} deep", at, "Flatten it.")
        super().fetch_flow_collection_start(TokenClass)

    def scan_plain(self) -> yaml.ScalarToken:
        """Keeps `min(a, 8)` and `T[rows, cols]` whole inside [...] and {...}."""
        start = self.pointer
        token: yaml.ScalarToken = super().scan_plain()
        if not self.flow_level:
            return token
        if re.search(r"\b\d+$", token.value) and re.match(r",0\d\d", self.prefix(4)):
            at = Location(self._path, self.line + 1)
            raise fail("YAML reads the comma in this number as a separator", at, "Remove it.")
        depth = _bracket_depth(self.buffer[start : self.pointer])
        if depth <= 0 and self.peek() != "[":
            return token
        while (char := self.peek()) not in "\0{}" and (depth > 0 or char not in ",]\n#"):
            depth += _bracket_depth(char)
            self.forward()
        token.value = " ".join(self.buffer[start : self.pointer].split())
        token.end_mark = self.get_mark()
        return token


def swallowed_item(node: yaml.ScalarNode) -> int | None:
    """The line of a `- item` that YAML has joined to the text above it, as it does if indented."""
    start, end = node.start_mark, node.end_mark
    written = (start.buffer or "")[start.pointer : end.pointer]
    for dash in re.finditer(r"\n *- ", written):
        if _bracket_depth(written[: dash.start()]) <= 0:
            return start.line + written.count("\n", 0, dash.end()) + 1
    return None


def _bracket_depth(text: str) -> int:
    return sum((char in "([") - (char in ")]") for char in text)


def _syntax_error(error: yaml.MarkedYAMLError, text: str, path: Path) -> BuildError:
    context = error.context or ""
    # An unclosed bracket or quote is found far below the line that holds the mistake.
    unclosed = any(word in context for word in ("flow", "quoted", "simple key"))
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    line = min(mark.line, text.rstrip().count("\n")) + 1 if mark else 1
    remedy = "Check the indentation and the brackets, and quote a value that holds ': ' or '#'."
    if "\\t" in (error.problem or ""):
        remedy = "Use spaces: YAML allows no tab here."
    if "'`'" in (error.problem or ""):
        remedy = "Remove the backticks, or quote the value."
    if "alias" in (error.problem or "") + context or "anchor" in context:
        remedy = "YAML reads a leading `&` or `*` as an anchor or an alias. Put text in quotes."
    cause = ", ".join(filter(None, (context, error.problem)))
    return fail(f"invalid YAML: {cause}", Location(path, line), remedy)

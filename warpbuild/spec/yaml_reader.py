"""Reads YAML into the model's types, keeping every scalar as text with its line."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar

import yaml
from msgspec import inspect

from ..errors import BuildError, Location, Problem, Text, fail, unknown

__all__ = ["read_text", "read_yaml"]

_Model = TypeVar("_Model")
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_SHAPES: dict[type[yaml.Node], tuple[str, tuple[type[inspect.Type], ...]]] = {
    yaml.ScalarNode: ("a single value", (inspect.StrType,)),
    yaml.SequenceNode: ("a list", (inspect.ListType,)),
    yaml.MappingNode: ("a mapping", (inspect.DictType, inspect.StructType)),
}


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise fail(f"cannot read the file: {error.strerror}", Location(path)) from None
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        at = Location(path, data.count(b"\n", 0, error.start) + 1)
        raise fail("the file is not UTF-8", at, "Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_yaml(text: str, path: Path, model: type[_Model]) -> _Model:
    try:
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, path) from None
    except yaml.reader.ReaderError as error:
        at = Location(path, text.count("\n", 0, error.position) + 1)
        raise fail("the file holds a control character", at, "Remove it.") from None
    except RecursionError:
        raise fail("the YAML nests too deeply", Location(path, 1), "Flatten it.") from None
    decoder = _Decoder(path)
    empty = yaml.MappingNode("", [], yaml.Mark("", 0, 0, 0, None, 0))
    value: _Model = decoder.decode(root or empty, inspect.type_info(model), "the file")
    if decoder.problems:
        raise BuildError(decoder.problems)
    return value


class _Loader(yaml.SafeLoader):
    """Keeps `min(a, 8)` and `T[rows, cols]` whole inside [...] and {...}."""

    def scan_plain(self) -> yaml.ScalarToken:
        token: yaml.ScalarToken = super().scan_plain()
        if not self.flow_level:
            return token
        start = token.start_mark.pointer
        depth = _bracket_depth(self.buffer[start : self.pointer])
        if depth <= 0 and self.peek() != "[":
            return token
        while (char := self.peek()) not in "\0{}" and (depth > 0 or char not in ",]\n#"):
            depth += _bracket_depth(char)
            self.forward()
        token.value = " ".join(self.buffer[start : self.pointer].split())
        token.end_mark = self.get_mark()
        return token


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
    cause = ", ".join(filter(None, (context, error.problem)))
    return fail(f"invalid YAML: {cause}", Location(path, line), remedy)


def _alternatives(type_: inspect.Type) -> list[inspect.Type]:
    if isinstance(type_, inspect.Metadata):
        return _alternatives(type_.type)
    if isinstance(type_, inspect.UnionType):
        return [leaf for member in type_.types for leaf in _alternatives(member)]
    return [type_]


class _Decoder:
    """Collects every mistake in a file, so that they are reported together."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[Problem] = []

    def at(self, node: yaml.Node) -> Location:
        return Location(self.path, node.start_mark.line + 1)

    def decode(self, node: yaml.Node, type_: inspect.Type, owner: str) -> Any:
        options = _alternatives(type_)
        found, fitting = _SHAPES[type(node)]
        match next((option for option in options if isinstance(option, fitting)), options[0]):
            case inspect.StrType() if isinstance(node, yaml.ScalarNode):
                return Text(node.value, self.at(node))
            case inspect.ListType(item_type) if isinstance(node, yaml.SequenceNode):
                return [self.decode(item, item_type, f"an item of {owner}") for item in node.value]
            case inspect.ListType(item_type) if isinstance(node, yaml.ScalarNode):
                return [] if node.tag == _NULL else [self.decode(node, item_type, owner)]
            case inspect.DictType(_, value_type) if _is_mapping(node):
                items = self.items(node).items()
                return {key: self.decode(value, value_type, f"'{key}'") for key, value in items}
            case inspect.StructType() as struct if _is_mapping(node):
                return self.struct(node, struct, owner)
        wanted = [
            name for name, types in _SHAPES.values() if any(isinstance(o, types) for o in options)
        ]
        remedy = f"Write {' or '.join(wanted)}."
        self.problems.append(Problem(f"{owner} cannot be {found}", self.at(node), remedy))
        return None

    def items(self, node: yaml.Node, depth: int = 0) -> dict[Text, yaml.Node]:
        inherited: dict[Text, yaml.Node] = {}
        items: dict[Text, yaml.Node] = {}
        for key_node, value in node.value or ():
            at = self.at(key_node)
            if not isinstance(key_node, yaml.ScalarNode):
                self.problems.append(Problem("a key must be a name", at, "Remove the brackets."))
            elif key_node.tag == _MERGE and isinstance(value, yaml.MappingNode) and depth < 16:
                inherited |= self.items(value, depth + 1)
            elif first := next((key.at for key in items if key == key_node.value), None):
                cause = f"the key '{key_node.value}' repeats the one on line {first.line}"
                self.problems.append(Problem(cause, at, "Keep one of them."))
            else:
                items[Text(key_node.value, at)] = value
        return inherited | items

    def struct(self, node: yaml.Node, struct: inspect.StructType, owner: str) -> Any:
        fields = {field.encode_name: field for field in struct.fields}
        values = {}
        misspelt = False
        for key, value in self.items(node).items():
            if key not in fields:
                self.problems += unknown("key", key, list(fields)).problems
                misspelt = True
            elif value.tag != _NULL or fields[key].required:
                values[fields[key].name] = self.decode(value, fields[key].type, f"'{key}'")
        missing = [
            key for key, field in fields.items() if field.required and field.name not in values
        ]
        if not misspelt:
            for name in missing:
                cause = f"{owner} lacks the key '{name}'"
                self.problems.append(Problem(cause, self.at(node), f"Add a line '{name}: ...'."))
        return None if missing else struct.cls(**values)


def _is_mapping(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode) or (node.tag == _NULL and not node.value)

"""Reads YAML into the model's types, keeping every scalar as text with its line."""

from __future__ import annotations

import re
import stat
from pathlib import Path
from typing import Any, TypeVar

import yaml
from msgspec import inspect

from ...base.errors import BuildError, Location, Problem, Text, fail, unknown
from ...base.text import decode
from .. import limits
from .yaml_loader import NULL, compose, is_blank, swallowed_item

__all__ = ["EmptyList", "read_text", "read_yaml"]

_Model = TypeVar("_Model")
_MOST_PROBLEMS = 50
_CONDITIONS = ("build_if", "run_if", "require", "if")
_MERGE = "tag:yaml.org,2002:merge"
_SHAPES: dict[type[yaml.Node], tuple[str, tuple[type[inspect.Type], ...]]] = {
    yaml.ScalarNode: ("a single value", (inspect.StrType,)),
    yaml.SequenceNode: ("a list", (inspect.ListType,)),
    yaml.MappingNode: ("a mapping", (inspect.DictType, inspect.StructType)),
}


class EmptyList(list[Any]):
    """A written `[]`. Unlike a key that is left out, it replaces what is inherited."""


def read_text(path: Path) -> str:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise fail("this is not a plain file", Location(path), "Put a text file here.")
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise fail(f"cannot read the file: {error.strerror}", Location(path)) from None
    if len(data) > limits.FILE_BYTES:
        remedy = "Move long code or tables into a header under `includes`."
        raise fail(f"the file is larger than {limits.FILE_BYTES >> 20} MiB", Location(path), remedy)
    try:
        return decode(data, errors="strict")
    except UnicodeDecodeError as error:
        at = Location(path, data.count(b"\n", 0, error.start) + 1)
        raise fail("the file is neither UTF-8 nor UTF-16", at, "Save it as UTF-8.") from None


def read_yaml(text: str, path: Path, model: type[_Model]) -> _Model:
    if conflict := re.search(r"^<{7} ", text, re.MULTILINE):
        at = Location(path, text.count("\n", 0, conflict.start()) + 1)
        raise fail("a merge has left a conflict here", at, "Resolve it, and remove the markers.")
    decoder = _Decoder(path)
    root = compose(text, path) or yaml.MappingNode("", [], yaml.Mark("", 0, 0, 0, None, 0))
    value: _Model = decoder.decode(root, inspect.type_info(model), "the file")
    if decoder.problems:
        raise BuildError(decoder.problems[:_MOST_PROBLEMS])
    return value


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

    def text(self, node: yaml.ScalarNode) -> Text:
        if re.search("[\0\ud800-\udfff]", node.value):
            cause = "an escape here stands for no character"
            self.problems.append(Problem(cause, self.at(node), "Write the character itself."))
        return Text(node.value, self.at(node))

    def decode(self, node: yaml.Node, type_: inspect.Type, owner: str) -> Any:
        options = _alternatives(type_)
        found, fitting = _SHAPES[type(node)]
        match next((option for option in options if isinstance(option, fitting)), options[0]):
            case inspect.StrType() if isinstance(node, yaml.ScalarNode):
                if any(isinstance(option, inspect.ListType) for option in options):
                    self.check_is_one_item(node)
                return self.text(node)
            case inspect.ListType(item_type) if isinstance(node, yaml.SequenceNode):
                filled = (item for item in node.value if not is_blank(item))
                values = [self.item(item, item_type, f"an item of {owner}") for item in filled]
                return values if node.value else EmptyList()
            case inspect.ListType(item_type) if isinstance(node, yaml.ScalarNode):
                return [] if node.tag == NULL else [self.item(node, item_type, owner)]
            case inspect.DictType(_, value_type) if _is_mapping(node):
                items = self.items(node).items()
                return {key: self.decode(value, value_type, f"'{key}'") for key, value in items}
            case inspect.StructType() as struct if _is_mapping(node):
                return self.struct(node, struct, owner)
        wanted = [
            name for name, types in _SHAPES.values() if any(isinstance(o, types) for o in options)
        ]
        remedy = f"Write {' or '.join(wanted)}{_mapping_hint(options[0])}."
        self.problems.append(Problem(f"{owner} cannot be {found}", self.at(node), remedy))
        return None

    def item(self, node: yaml.Node, type_: inspect.Type, owner: str) -> Any:
        self.check_is_one_item(node)
        return self.decode(node, type_, owner)

    def check_is_one_item(self, node: yaml.Node) -> None:
        if isinstance(node, yaml.ScalarNode) and (line := swallowed_item(node)):
            cause = "YAML joins this line to the one above, so it is no item of a list"
            remedy = "Start each item with `- `, in one column. To subtract, end a line with `-`."
            self.problems.append(Problem(cause, Location(self.path, line), remedy))

    def items(self, node: yaml.Node, depth: int = 0) -> dict[Text, yaml.Node]:
        """In the order written, which is that of steps and cases."""
        items: dict[Text, yaml.Node] = {}
        lines: dict[str, int] = {}
        for key_node, value in node.value or ():
            at = self.at(key_node)
            if not isinstance(key_node, yaml.ScalarNode):
                self.problems.append(Problem("a key must be a name", at, "Remove the brackets."))
            elif first := lines.get(key_node.value):
                cause = f"the key '{key_node.value}' repeats the one on line {first}"
                self.problems.append(Problem(cause, at, "Keep one of them."))
            elif key_node.tag == _MERGE and depth < 16 and (merged := _merged_mappings(value)):
                for mapping in merged:
                    for key, inherited in self.items(mapping, depth + 1).items():
                        items.setdefault(key, inherited)
                lines[key_node.value] = at.line
            else:
                items[self.text(key_node)] = value
                lines[key_node.value] = at.line
        return items

    def struct(self, node: yaml.Node, struct: inspect.StructType, owner: str) -> Any:
        fields = {field.encode_name: field for field in struct.fields}
        values = {}
        misspelt = False
        for key, value in self.items(node).items():
            if key not in fields:
                if len(self.problems) < _MOST_PROBLEMS:  # a suggestion is slow to find
                    self.problems += unknown("key", key, list(fields)).problems
                misspelt = True
            elif key in _CONDITIONS and value.tag == NULL and value.value:
                cause = f"YAML reads '{value.value}' as no condition, which would always hold"
                self.problems.append(Problem(cause, self.at(value), "Write true or false."))
            elif value.tag != NULL or fields[key].required:
                values[fields[key].name] = self.decode(value, fields[key].type, f"'{key}'")
        missing = [
            key for key, field in fields.items() if field.required and field.name not in values
        ]
        if not misspelt:
            for name in missing:
                cause = f"{owner} lacks the key '{name}'"
                self.problems.append(Problem(cause, self.at(node), f"Add a line '{name}: ...'."))
        return None if missing else struct.cls(**values)


def _mapping_hint(type_: inspect.Type) -> str:
    if isinstance(type_, inspect.StructType):
        return f" with keys from: {', '.join(field.encode_name for field in type_.fields)}"
    return ", as in {name: value}" if isinstance(type_, inspect.DictType) else ""


def _merged_mappings(node: yaml.Node) -> list[yaml.Node]:
    """What `<<` names; nothing if it names anything but mappings."""
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return nodes if all(isinstance(one, yaml.MappingNode) for one in nodes) else []


def _is_mapping(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode) or is_blank(node)

"""Finds the line of the user's code that an instruction of LLVM IR came from."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable

__all__ = ["DebugInfo", "Frame", "describe", "ir_string"]

_NODE = re.compile(r"^!(\d+) = (?:distinct )?!DI\w+\((.*)\)$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): !?("[^"]*"|\d+)')
_DEBUG = re.compile(r"!dbg !(\d+)")
_VARIANT = re.compile(r" \(\w+=[\w= -]+\)$")

Frame = tuple[str, int, int]  # file, line, column


class DebugInfo:
    def __init__(self, module: str) -> None:
        nodes = dict(_NODE.findall(module))
        self._fields = functools.cache(lambda number: dict(_FIELD.findall(nodes[number])))
        self._users_file = functools.cache(self._find_users_file)

    def frames(self, instruction: str) -> list[Frame]:
        """Where an instruction is written, and then each call that it was inlined through."""
        frames = []
        number = match[1] if (match := _DEBUG.search(instruction)) else None
        while number:
            node = self._fields(number)
            if "filename" not in (file := self._fields(self._fields(node["scope"])["file"])):
                break
            name = _unescape(file["filename"][1:-1])
            frames.append((name, int(node.get("line", 0)), int(node.get("column", 0))))
            number = node.get("inlinedAt")
        return frames

    def own_places(self, instructions: str) -> list[Frame]:
        """Where these are written, if that is in the user's files. None has been inlined."""
        nodes = list(map(self._fields, _DEBUG.findall(instructions)))
        return [
            (file, int(node.get("line", 0)), int(node.get("column", 0)))
            for node in nodes
            if (file := self._users_file(node["scope"]))
        ]

    def _find_users_file(self, scope: str) -> str:
        name = self._fields(self._fields(scope)["file"]).get("filename", '""')
        return _users_file(_unescape(name[1:-1]))


@functools.cache
def _users_file(name: str) -> str:
    """As a path from the project's folder. Empty for generated code and installed headers."""
    is_users = name and not name.startswith(("/", "src/device/"))
    return os.path.normpath(_VARIANT.sub("", name)) if is_users else ""


def describe(frames: Iterable[Frame]) -> str:
    shown = [f"{file}:{line}" for name, line, _ in frames if line and (file := _users_file(name))]
    first, *callers = dict.fromkeys(shown or ["the device header"])
    return f"{first} (from {', '.join(callers)})" if callers else first


def ir_string(data: bytes) -> str:
    """With every byte escaped."""
    return "\\" + data.hex("\\")


def _unescape(text: str) -> str:
    data = re.sub(rb"\\([0-9A-F]{2})", lambda match: bytes([int(match[1], 16)]), text.encode())
    return data.decode("utf-8", "surrogateescape")

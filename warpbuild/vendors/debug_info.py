"""Finds the line of the user's code that an instruction of LLVM IR came from."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable

__all__ = ["DebugInfo", "Frame", "describe"]

_NODE = re.compile(r"^!(\d+) = (?:distinct )?!DI\w+\((.*)\)$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): !?("[^"]*"|\d+)')
_DEBUG = re.compile(r"!dbg !(\d+)")
_VARIANT = re.compile(r" \(\w+=[\w= -]+\)$")

Frame = tuple[str, int, int]  # file, line, column


class DebugInfo:
    def __init__(self, module: str) -> None:
        nodes = dict(_NODE.findall(module))
        self._fields = functools.cache(lambda number: dict(_FIELD.findall(nodes[number])))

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


def describe(frames: Iterable[Frame]) -> str:
    # Only the user's files have relative paths.
    shown = [
        f"{os.path.normpath(_VARIANT.sub('', file))}:{line}"
        for file, line, _ in frames
        if line and not file.startswith(("/", "src/device/"))
    ]
    first, *callers = dict.fromkeys(shown or ["the device header"])
    return f"{first} (from {', '.join(callers)})" if callers else first


def _unescape(text: str) -> str:
    data = re.sub(rb"\\([0-9A-F]{2})", lambda match: bytes([int(match[1], 16)]), text.encode())
    return data.decode("utf-8", "surrogateescape")

"""Remembers each answer of the GPU as it comes, so that an interrupted search can resume."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

__all__ = ["Journal"]

_Answer = TypeVar("_Answer")


class Journal:
    """A line of JSON for each. The file's name must cover all that the answers depend on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._answers: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(msgspec.MsgspecError):  # the last may be cut short
                question, answer = msgspec.json.decode(line, type=tuple[str, Any])
                self._answers[question] = answer

    def __len__(self) -> int:
        return len(self._answers)

    def remember(self, question: str, ask: Callable[[], _Answer]) -> _Answer:
        if question not in self._answers:
            self._answers[question] = ask()
            with self._path.open("ab") as file:
                file.write(b"\n" + msgspec.json.encode([question, self._answers[question]]))
        answer: _Answer = self._answers[question]
        return answer

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

"""Runs one tool, with an environment that cannot change its output."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import BuildError, Problem, fail

__all__ = ["ToolFailure", "run_tool"]

_INHERITED = ("HOME", "PATH", "TMPDIR", "LD_LIBRARY_PATH", "PYTHONHOME")


class ToolFailure(BuildError):
    def __init__(self, purpose: str, command: Sequence[str], status: int, output: str) -> None:
        self.output = output
        self.crashed = status < 0
        ending, remedy = f"exited with status {status}", ""
        if status == -signal.SIGKILL:
            ending, remedy = "was killed, probably for memory", "Use fewer jobs, as in -j 1."
        elif status < 0:
            ending = f"crashed ({signal.strsignal(-status)})"
        details = f"$ {shlex.join(command)}\n{output}"
        super().__init__([Problem(f"{purpose}: the tool {ending}", remedy=remedy, details=details)])


def run_tool(
    purpose: str, command: Sequence[str | Path], cwd: Path, variables: Mapping[str, str] = {}
) -> str:
    """Returns both output streams, merged."""
    words = [str(word) for word in command]
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    try:
        process = subprocess.run(
            words, cwd=cwd, env=environment | dict(variables), stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False,
        )  # fmt: skip
    except (OSError, ValueError) as error:
        raise fail(f"{purpose}: cannot run {words[0]}: {error}") from None
    output = process.stdout.decode(errors="replace")
    if process.returncode:
        raise ToolFailure(purpose, words, process.returncode, output)
    return output

"""Runs one tool, with an environment that cannot change its output."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import BuildError, Problem, fail

__all__ = ["WORKING_FOLDER", "ToolFailure", "run_tool", "scratch_folder", "tools_stopped"]

# Compilers record their folder in debug information, under the name that PWD gives it.
WORKING_FOLDER = "/proc/self/cwd"

_INHERITED = ("HOME", "PATH", "TMPDIR", "LD_LIBRARY_PATH", "PYTHONHOME")
# A driver such as nvcc outlives the process that did the work, and only tells of its end.
_KILLED = re.compile(r"died due to signal 9\b|unable to execute command: Killed|^Killed$", re.M)
_CRASHED = re.compile(r"died due to signal|failed due to signal|PLEASE submit a bug report")
_NO_MEMORY = re.compile(r"LLVM ERROR: out of memory|NVRTC_ERROR_OUT_OF_MEMORY|std::bad_alloc")
_NO_SPACE = re.compile(r"No space left on device|NoSpaceLeft|Disk quota exceeded", re.IGNORECASE)
_MAKE_ROOM = "Make room in the temporary folder (TMPDIR) and the cache (`warpbuild cache clear`)."

_running: set[subprocess.Popen[bytes]] = set()
_stopping = threading.Event()


class ToolFailure(BuildError):
    def __init__(self, purpose: str, command: Sequence[str], status: int, output: str) -> None:
        self.output = output
        self.crashed = True  # whatever ended it, the source is not at fault
        ending, remedy = f"exited with status {status}", ""
        if status in (-signal.SIGKILL, 128 + signal.SIGKILL) or _KILLED.search(output):
            ending, remedy = "was killed, probably for memory", "Use fewer jobs, as in -j 1."
        elif _NO_MEMORY.search(output):
            ending, remedy = "ran out of memory", "Use fewer jobs, as in -j 1."
        elif _NO_SPACE.search(output):
            ending, remedy = "found the disk full", _MAKE_ROOM
        elif status < 0 or _CRASHED.search(output):
            ending = f"crashed ({signal.strsignal(-status)})" if status < 0 else "crashed"
            remedy = "If it happens again, try another version of the compiler."
        else:
            self.crashed = False
        details = f"$ {shlex.join(command)}\n{output}"
        super().__init__([Problem(f"{purpose}: the tool {ending}", remedy=remedy, details=details)])


def run_tool(
    purpose: str, command: Sequence[str | Path], cwd: Path, variables: Mapping[str, str] = {}
) -> str:
    """Returns both output streams, merged."""
    words = [str(word) for word in command]
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment["PWD"] = WORKING_FOLDER
    try:
        process = subprocess.Popen(
            words,
            cwd=cwd,
            env=environment | dict(variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except (OSError, ValueError) as error:
        raise fail(f"{purpose}: cannot run {words[0]}: {error}") from None
    with process:
        _running.add(process)
        try:
            if _stopping.is_set():
                _kill(process)
            output = process.communicate()[0].decode(errors="replace")
        finally:
            _running.discard(process)
            _kill(process)
    if process.returncode:
        raise ToolFailure(purpose, words, process.returncode, output)
    return output


@contextmanager
def tools_stopped() -> Iterator[None]:
    """Kills the tools that other threads are running, and any that they start meanwhile."""
    _stopping.set()
    try:
        for process in list(_running):
            _kill(process)
        yield
    finally:
        _stopping.clear()


@contextmanager
def scratch_folder(purpose: str) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="warpbuild-", ignore_cleanup_errors=True) as name:
            yield Path(name)
    except OSError as error:
        cause = f"{purpose}: cannot use a temporary file: {error.strerror}"
        raise fail(cause, remedy=_MAKE_ROOM) from None


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With its descendants. A process group of its own would put it out of a terminal's reach."""
    if process.returncode is not None:
        return
    children: dict[int, list[int]] = {}
    for status in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = (status / "stat").read_bytes().rpartition(b")")[2].split()[1]
            children.setdefault(int(parent), []).append(int(status.name))
    family = [process.pid]
    for member in family:
        family += children.get(member, [])
        with suppress(OSError):
            os.kill(member, signal.SIGKILL)

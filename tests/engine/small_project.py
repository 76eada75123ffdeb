"""A small project for the tests of the build engine, and ways to watch it being built."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from projects import warpbuild, write_files, write_project

KERNEL = """\
{#---
args: {y: "out i32[]"}
includes: value.h
launch: {block: 1, grid: 1}
---#}
{{ kernel }} { *y = VALUE; }
"""
HEADERS = {
    "templates/value.h": '#include "nested/digit.h"\n#define VALUE (10 + DIGIT)\n',
    "common/nested/digit.h": "#define DIGIT 1\n",
}
KEYS = "include_dirs: [common]\n"
ENDLESS = """
constexpr long spin(int n) { return n ? spin(n - 1) + spin(n - 1) : 1; }
static_assert(spin(50) > 0);
#define VALUE 1
"""
FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE


def write_small_project(folder, kernels="a", targets="gfx942"):
    templates = dict.fromkeys(kernels, KERNEL)
    return write_project(folder, templates, targets, files=HEADERS, keys=KEYS)


def make_endless(project):
    """Each unit then keeps its compiler busy until that is killed."""
    endless = "flags: [-fconstexpr-steps=2000000000]\ninclude_dirs"
    edit(project / "targets.yaml", "include_dirs", endless)
    write_files(project, {"templates/value.h": ENDLESS})


def use_cache(monkeypatch, folder):
    monkeypatch.setenv("WARPBUILD_CACHE_DIR", str(folder))
    monkeypatch.delenv("ZIG_GLOBAL_CACHE_DIR", raising=False)


def let_the_file_clock_tick():
    """A build leaves no receipt if an input is stamped with the very moment of its start."""
    now = time.time_ns()
    wait_for(lambda: time.clock_gettime_ns(FILE_CLOCK) > now)


def compiled(project, *options):
    """Builds, and returns why each unit was compiled."""
    let_the_file_clock_tick()
    result = warpbuild("build", project, "--explain", *options)
    assert result.status == 0, result.err
    return re.findall(r"^Compiled (.*)\.$", result.out, re.M)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def contents(folder):
    """Every file's bytes and every folder, hidden ones included."""
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def start_build(project, *options, **arguments):
    command = [sys.executable, "-m", "warpbuild", "build", str(project), *map(str, options)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, **pipes, **arguments)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def _living_processes():
    """The number, parent and group of each. Init takes its time to reap a dead orphan."""
    for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, ValueError):  # it has just ended
            status = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2]
            state, parent, group = status.split()[:3]
            if state not in b"ZX":
                yield int(name), int(parent), int(group)


def compilers_of(pid):
    """The children of a process that are compiling a unit."""
    found = []
    for child, parent, _ in _living_processes():
        with suppress(OSError):
            if parent == pid and b"wb_unit.cu" in Path(f"/proc/{child}/cmdline").read_bytes():
                found.append(child)
    return found


def members_of(group):
    return [pid for pid, _, its_group in _living_processes() if its_group == group]


def end_group(leader):
    """For a process that was started with a session of its own."""
    with suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()
    wait_for(lambda: not members_of(leader.pid))

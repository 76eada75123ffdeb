"""After a kill, a full disk, a damaged cache or a race, the next build is a clean one."""

import errno
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from projects import PROGRESS, build, warpbuild, write_files
from small_project import (
    KERNEL,
    compiled,
    compilers_of,
    contents,
    edit,
    end_group,
    let_the_file_clock_tick,
    make_endless,
    members_of,
    start_build,
    wait_for,
    write_small_project,
)

from warpbuild.base.process import ToolFailure, run_tool

pytestmark = pytest.mark.slow


def error_of(process, timeout=None):
    return PROGRESS.sub("", process.communicate(timeout=timeout)[1])


# Dies at the nth of the calls by which a build changes files, starts a tool or takes a lock.
KILLED_BUILD = """
import itertools, os, signal, sys
from warpbuild import cli
from warpbuild.build import pipeline
moments = itertools.count()
def count(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    is_scratch = "/warpbuild-" in str(arguments[:1]) or event == "os.remove" and arguments[1] != -1
    if event in ("subprocess.Popen", "fcntl.flock") or (
        (writes or event in ("os.rename", "os.remove", "os.mkdir")) and not is_scratch
    ):
        if next(moments) == int(sys.argv[1]):
            os.killpg(0, signal.SIGKILL) if int(sys.argv[1]) % 2 else os.kill(os.getpid(), 9)
sys.addaudithook(count)
cli.main(["build", sys.argv[2]])
print(next(moments))
"""


def change_everything(project):
    """So that a build compiles, links, adds files, replaces files and deletes files."""
    (project / "templates/a.cu.j2").rename(project / "templates/b.cu.j2")


def test_a_kill_at_any_of_50_seeded_moments_leaves_the_next_build_clean(project, cache, tmp_path):
    def reset():
        for folder in (project, cache):
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / f"saved-{folder.name}", folder)

    def start(moment):
        # Bytecode and the receipt are files too, and every run must have the same moments.
        command = [sys.executable, "-B", "-c", KILLED_BUILD, str(moment), project]
        variables = os.environ | {"TMPDIR": str(tmp_path)}
        let_the_file_clock_tick()
        return subprocess.Popen(
            command, env=variables, start_new_session=True, stdout=subprocess.PIPE
        )

    build(project)
    old = contents(project / "build")
    change_everything(project)
    for folder in (project, cache):
        shutil.copytree(folder, tmp_path / f"saved-{folder.name}")
    moments = int(start(-1).communicate()[0].split()[-1])
    clean = contents(project / "build")
    half_written = 0
    for moment in random.Random(0).sample(range(moments - 2), 50):
        reset()
        process = start(moment)
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        half_written += contents(project / "build") not in (old, clean)
        assert contents(build(project)) == clean, moment
        end_group(process)  # an orphaned tool may still be writing to the cache
    assert half_written


def test_files_of_a_build_that_died_while_renaming_are_removed_later(project, monkeypatch):
    def replace_all_but_the_manifest(self, target):
        if target.name == "manifest.json":
            raise KeyboardInterrupt
        return replace(self, target)

    clean, replace = contents(build(project)), Path.replace
    write_files(project, {"templates/b.cu.j2": KERNEL})
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_all_but_the_manifest)
        assert warpbuild("build", project).status == 130
    assert (project / "build/fatbin/b.hipfb").exists()
    (project / "templates/b.cu.j2").unlink()
    assert contents(build(project)) == clean


@pytest.mark.parametrize("full", ["cache", "project/build", "temporary"])
def test_a_full_disk(project, tmp_path, monkeypatch, full):
    def write_half(self, data):
        if self.is_relative_to(tmp_path / full):
            write_bytes(self, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self))
        return write_bytes(self, data)

    old, write_bytes = contents(build(project)), Path.write_bytes
    edit(project / "templates/value.h", "10", "20")
    with monkeypatch.context() as patch:
        (tmp_path / "temporary").mkdir()
        patch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
        patch.setattr(Path, "write_bytes", write_half)
        result = warpbuild("build", project)
    if full == "cache":
        assert result.status == 0
    else:
        assert "No space left on device" in result.err
        assert "ake room" in result.err
        assert contents(project / "build") == old
    assert contents(build(project)) == contents(build(project, out=tmp_path / "clean")) != old


def test_compilers_that_cannot_finish_their_files_poison_nothing(project, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    edit(project / "templates/value.h", "10", "20")
    # Python would keep the bytecode that the limit cuts short, and fail on it ever after.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    process = start_build(project, preexec_fn=limit_files, env=variables)
    error = error_of(process)
    assert (process.returncode, "Traceback" in error) == (1, False)
    assert len(compiled(project)) == 1


def test_damage_to_every_entry_and_to_zigs_files_changes_no_byte(project, cache):
    clean = contents(build(project))
    entries = sorted(cache.glob("objects/*/*"))
    originals = [path.read_bytes() for path in entries]
    for index, (path, data) in enumerate(zip(entries, originals, strict=True)):
        flipped = data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]
        path.write_bytes([b"", data[:-1], flipped, originals[index - 1]][index % 4])
    stubs = list(cache.glob("zig/o/*/lib*.so*"))
    for stub in stubs:
        stub.write_bytes(b"")
    shutil.rmtree(project / "build")
    assert stubs
    assert len(compiled(project)) == 1
    assert contents(project / "build") == clean


def test_a_cache_that_cannot_be_written_changes_no_byte(project, tmp_path, monkeypatch):
    clean = contents(build(project))
    monkeypatch.setenv("WARPBUILD_CACHE_DIR", str(project / "targets.yaml/cache"))
    assert contents(build(project, out=tmp_path / "uncached")) == clean


def test_two_builds_at_once(project, cache, tmp_path):
    change_everything(project)
    shutil.rmtree(cache / "zig")
    for process in [start_build(project) for _ in range(2)]:
        assert (error_of(process), process.returncode) == ("", 0)
    assert contents(project / "build") == contents(build(project, out=tmp_path / "clean"))


def test_a_build_neither_replaces_nor_deletes_the_users_files(project):
    write_files(project, {"build/include/lib.h": "mine"})
    error = warpbuild("build", project).err
    assert "lib.h: error: the build would replace this file, which no build wrote" in error
    assert contents(project / "build") == {"include": False, "include/lib.h": b"mine"}

    # Here the user's module already lies where the build would copy it.
    write_files(project, {"python/lib/extra.py": "mine"})
    edit(project / "targets.yaml", "include_dirs", "python: python/lib\ninclude_dirs")
    build(project, out=project)
    edit(project / "targets.yaml", "python: python/lib\n", "")
    build(project, out=project)
    assert (project / "python/lib/extra.py").read_text() == "mine"


@pytest.fixture
def endless_build(project):
    def hear_ctrl_c():
        """What a shell script starts in the background inherits deafness to it."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    make_endless(write_small_project(project, "abc"))
    with start_build(project, "-j2", start_new_session=True, preexec_fn=hear_ctrl_c) as process:
        yield process
        end_group(process)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_or_kill_stops_the_compilers(endless_build, ending):
    wait_for(lambda: len(compilers_of(endless_build.pid)) == 2)
    endless_build.send_signal(ending)
    assert (error_of(endless_build, timeout=60), endless_build.returncode) == (
        "",
        128 + ending,
    )
    assert members_of(endless_build.pid) == []


@pytest.mark.parametrize(
    ("ending", "report"),
    [(signal.SIGKILL, "was killed, probably for memory"), (signal.SIGSEGV, "crashed")],
)
def test_a_compiler_that_dies_is_reported_as_that(endless_build, ending, report):
    def has_ended():
        for compiler in compilers_of(endless_build.pid):
            with suppress(ProcessLookupError):
                os.kill(compiler, ending)
        return endless_build.poll() is not None

    wait_for(has_ended)
    assert f"compiling a for gfx942: the tool {report}" in endless_build.communicate()[1]


def test_a_driver_whose_compiler_was_killed_is_reported_as_killed(tmp_path):
    script = "echo \"nvcc error   : 'cicc' died due to signal 9 (Kill signal)\"; exit 9"
    with pytest.raises(ToolFailure, match="was killed, probably for memory"):
        run_tool("compiling", ["/bin/sh", "-c", script], tmp_path)

"""A release's folder never holds a partial file, and keeps what is not the release's."""

import os
import signal
import subprocess
import sys

import pytest
from projects import write_files
from releases import contents

from warpbuild.release import publish
from warpbuild.release.checksums import encode_checksums


def test_files_in_someone_elses_checksums_are_kept(tmp_path):
    files = {"notes.txt": b"mine", "../a-abi3-b.whl": b"mine"}
    write_files(tmp_path / "dist", dict.fromkeys(files, "mine"))
    (tmp_path / "dist/SHA256SUMS").write_bytes(encode_checksums(files))
    publish({"SHA256SUMS": b""}, tmp_path / "dist")
    assert contents(tmp_path).keys() == {"a-abi3-b.whl", "dist/notes.txt", "dist/SHA256SUMS"}


KILLED_PUBLISH = """
import os, resource, signal, sys
from pathlib import Path
from warpbuild.release import publish
if sys.argv[2] == "nfs":
    os.O_TMPFILE = 0  # opening a folder for writing fails, as O_TMPFILE does there
# The kernel ends the process in the middle of the second file.
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
publish({"report.md": b"new", "big.whl": bytes(10000), "SHA256SUMS": b"new"}, Path(sys.argv[1]))
"""


@pytest.mark.parametrize("file_system", ["local", "nfs"])
def test_a_killed_release_leaves_the_last_one(tmp_path, file_system, monkeypatch):
    dist, old = tmp_path / "dist", {"report.md": b"old", "SHA256SUMS": b"old"}
    publish(old, dist)
    killed = subprocess.run([sys.executable, "-c", KILLED_PUBLISH, dist, file_system])
    assert killed.returncode == -signal.SIGXFSZ
    assert contents(dist) == old

    if file_system == "nfs":
        monkeypatch.setattr(os, "O_TMPFILE", 0)
    new = {"a/report.md": b"a", "report.md": b"new", "SHA256SUMS": b"new"}
    publish(new, dist)
    assert contents(tmp_path) == {f"dist/{name}": data for name, data in new.items()}

"""A release's folder never holds a partial file, and keeps what is not the release's."""

import os
import signal
import subprocess
import sys

import pytest
from projects import write_files
from releases import contents

from warpbuild.base.errors import BuildError
from warpbuild.release import publish
from warpbuild.release.checksums import encode_checksums
from warpbuild.release.report import SIGNATURE


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("report.md", b"mine"),
        ("SHA256SUMS", encode_checksums({"notes.txt": b"mine", "../a-abi3-b.whl": b"mine"})),
    ],
)
def test_someone_elses_files_are_never_replaced(tmp_path, name, content):
    write_files(tmp_path / "dist", {"notes.txt": "mine", "../a-abi3-b.whl": "mine"})
    (tmp_path / "dist" / name).write_bytes(content)
    before = contents(tmp_path)
    with pytest.raises(BuildError, match="which no release wrote"):
        publish(release_of({"report.md": "new"}), tmp_path / "dist")
    assert contents(tmp_path) == before


def release_of(reports):
    files = {name: f"{text} {SIGNATURE}".encode() for name, text in reports.items()}
    return files | {"SHA256SUMS": encode_checksums(files)}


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
    dist, old = tmp_path / "dist", release_of({"report.md": "old"})
    publish(old, dist)
    killed = subprocess.run([sys.executable, "-B", "-c", KILLED_PUBLISH, dist, file_system])
    assert killed.returncode == -signal.SIGXFSZ
    assert contents(dist) == old

    if file_system == "nfs":
        monkeypatch.setattr(os, "O_TMPFILE", 0)
    new = release_of({"a/report.md": "a", "report.md": "new"})
    publish(new, dist)
    assert contents(tmp_path) == {f"dist/{name}": data for name, data in new.items()}

"""Archives whose bytes depend on the files' names and contents, and on nothing else."""

from __future__ import annotations

import calendar
import gzip
import io
import stat
import tarfile
import zipfile
from collections.abc import Mapping

__all__ = ["make_tar_gz", "make_zip"]

# A day after the earliest that zip can hold, so that no time zone moves it before that.
_DATE = (1980, 1, 2, 0, 0, 0)


def _mode(name: str) -> int:
    return 0o755 if name.endswith(".so") else 0o644


def make_zip(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name, _DATE)
            entry.external_attr = (stat.S_IFREG | _mode(name)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=9)
    return buffer.getvalue()


def make_tar_gz(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", encoding="utf-8") as archive,
    ):
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(data), _mode(name), calendar.timegm(_DATE)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()

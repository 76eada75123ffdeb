"""Undoes the ways in which editors save text: byte order marks, UTF-16, and line endings."""

from __future__ import annotations

import codecs
from contextlib import suppress

__all__ = ["as_plain_utf8"]

# UTF-32's mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def as_plain_utf8(data: bytes) -> bytes:
    """Bytes in an encoding that cannot be told are left as they are."""
    if encoding := _wide_encoding(data):
        with suppress(UnicodeError):
            data = data.decode(encoding).encode()
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows by the zero half of each ASCII character.
    if data[1:4:2] == b"\0\0":
        return "utf-16-le"
    return "utf-16-be" if data[0:4:2] == b"\0\0" else None

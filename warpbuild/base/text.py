"""Where the bytes of a user's file become text, and text becomes a tool's input."""

from __future__ import annotations

import io
import json

__all__ = ["decode", "encode", "printable"]


def decode(data: bytes, errors: str = "replace") -> str:
    """Reads UTF-8, UTF-16 or UTF-32, with or without a byte order mark, and any line endings."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()


def encode(text: str) -> bytes:
    """A file's name may hold bytes that are no UTF-8, and they are kept."""
    return text.encode("utf-8", "surrogateescape")


def printable(name: str) -> str:
    """With those bytes as escapes, for formats that take only UTF-8."""
    return encode(name).decode("utf-8", "backslashreplace")

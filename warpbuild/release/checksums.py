"""SHA256SUMS, as `sha256sum --check` reads it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping

from ..base.text import decode

__all__ = ["CHECKSUMS", "decode_checksums", "encode_checksums"]

CHECKSUMS = "SHA256SUMS"


def encode_checksums(files: Mapping[str, bytes]) -> bytes:
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return "".join(lines).encode()


def decode_checksums(data: bytes) -> dict[str, str]:
    """Each file's hash, by its name."""
    lines = re.findall(r"^([0-9a-f]{64})  (.+)$", decode(data), re.MULTILINE)
    return {name: digest for digest, name in lines}

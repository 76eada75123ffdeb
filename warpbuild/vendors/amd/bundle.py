"""Writes clang's compressed offload bundle, which is HIP's fat binary. Integers are little-endian.

    "CCOB", u16 version 2, u16 method 0 (zlib), u32 total size, u32 plain size, 8 bytes of MD5
    one zlib stream of the plain bundle:
        "__CLANG_OFFLOAD_BUNDLE__", u64 count
        per entry: u64 offset, u64 size, u64 length of the id, the id
        the code objects

Version 2 is the newest that LLVM 19's tools read. The stream is fully flushed before each code
object, so the runtime inflates the one that it needs and touches no other.
"""

from __future__ import annotations

import hashlib
import struct
import zlib
from collections.abc import Mapping, Sequence

from ..vendor import Container, Places

__all__ = ["Bundle"]

_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_HOST_ID = b"host-x86_64-unknown-linux-gnu-"
_DEVICE_ID = b"hipv4-amdgcn-amd-amdhsa--"
_HEADER = struct.Struct("<4sHHII8s")
_ENTRY = struct.Struct("<QQQ")
_ALIGNMENT = 4096


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % _ALIGNMENT)


class Bundle(Container):
    suffix = "hipfb"
    section = ".hip_fatbin"

    def pack(self, codes: Mapping[str, bytes], settings: Sequence[str]) -> tuple[bytes, Places]:
        return _write_bundle(codes)


def _write_bundle(codes: Mapping[str, bytes]) -> tuple[bytes, Places]:
    """The bundle, and the offset and size of each target's deflate blocks in it."""
    entries = {_HOST_ID: b""} | {_DEVICE_ID + name.encode(): code for name, code in codes.items()}
    table = _MAGIC + struct.pack("<Q", len(entries))
    offset = len(_padded(table + b"".join(bytes(_ENTRY.size) + name for name in entries)))
    for name, code in entries.items():
        table += _ENTRY.pack(offset, len(code), len(name)) + name
        offset += len(_padded(code))
    pieces = [_padded(piece) for piece in (table, *codes.values())]

    compressor = zlib.compressobj(9)
    stream, slices = b"", []
    for piece in pieces:
        blocks = compressor.compress(piece) + compressor.flush(zlib.Z_FULL_FLUSH)
        slices.append((_HEADER.size + len(stream), len(blocks)))
        stream += blocks
    stream += compressor.flush()
    plain = b"".join(pieces)
    checksum = hashlib.md5(plain, usedforsecurity=False).digest()[:8]
    header = _HEADER.pack(b"CCOB", 2, 0, _HEADER.size + len(stream), len(plain), checksum)
    return header + stream, slices[1:]

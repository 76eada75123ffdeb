"""Clears the times that NVIDIA's assembler records for each source file under -lineinfo."""

from __future__ import annotations

import io
import re
import struct

__all__ = ["without_file_times"]

# The header of a DWARF line table, up to the lengths of its opcodes.
_HEADER = struct.Struct("<IHI4xB")
_NUMBER = rb"[\x80-\xff]*[\0-\x7f]"
_FOLDERS = re.compile(rb"(?:[^\0]+\0)*\0")
_FILE = re.compile(rb"[^\0]+\0%b(?P<time>%b)%b" % (_NUMBER, _NUMBER, _NUMBER))


def without_file_times(cubin: bytes) -> bytes:
    if b"debug_line\0" not in cubin:
        return cubin
    from elftools.elf.elffile import ELFFile  # slow to import

    data = bytearray(cubin)
    for section in ELFFile(io.BytesIO(cubin)).iter_sections():
        start = section["sh_offset"]
        end = start + section["sh_size"] if section.name.endswith(".debug_line") else 0
        while start < end:
            length, _, _, opcodes = _HEADER.unpack_from(cubin, start)
            entry = _FOLDERS.match(cubin, start + _HEADER.size + opcodes - 1)
            while entry and (entry := _FILE.match(cubin, entry.end())):
                # A zero of the same length, so that nothing moves.
                data[slice(*entry.span("time"))] = b"\0".rjust(len(entry["time"]), b"\x80")
            start += 4 + length
    return bytes(data)

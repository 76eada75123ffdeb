"""Renames the global symbols of a 64-bit little-endian ELF object, as objcopy would.

New names go into a copy of the string table at the end of the file, so nothing else moves.
"""

from __future__ import annotations

import struct
from collections.abc import Callable

__all__ = ["rename_symbols"]

_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE, _GROUP = 2, 17
_OFFSET_FIELD = 24  # of a section header; its size follows


def rename_symbols(elf: bytes, rename: Callable[[str, bool], str]) -> bytes:
    """`rename` takes a symbol's name and whether this object defines it."""
    data = bytearray(elf)
    (table_offset,) = struct.unpack_from("<Q", data, 0x28)
    count = struct.unpack_from("<H", data, 0x3C)[0] or _SECTION.unpack_from(data, table_offset)[5]
    sections = [_SECTION.unpack_from(data, table_offset + i * _SECTION.size) for i in range(count)]
    # The linker keeps one section group of each name, so even a local symbol that names one counts.
    group_names = {section[7] for section in sections if section[1] == _GROUP}
    for _, kind, _, _, offset, size, link, first_global, _, _ in sections:
        if kind != _SYMBOL_TABLE:
            continue
        strings = bytearray(data[sections[link][4] :][: sections[link][5]])
        for index in sorted({*range(first_global, size // _SYMBOL.size), *group_names}):
            position = offset + index * _SYMBOL.size
            start, _, _, section, _, _ = _SYMBOL.unpack_from(data, position)
            name = strings[start : strings.index(0, start)].decode()
            if (renamed := rename(name, section != 0)) != name:
                struct.pack_into("<I", data, position, len(strings))
                strings += renamed.encode() + b"\0"
        header = table_offset + link * _SECTION.size
        struct.pack_into("<QQ", data, header + _OFFSET_FIELD, len(data), len(strings))
        data += strings
    return bytes(data)

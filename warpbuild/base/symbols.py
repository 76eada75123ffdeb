"""Reads the symbols of a 64-bit little-endian ELF object, and renames them as objcopy would.

New names go into a copy of the string table at the end of the file, so nothing else moves.
"""

from __future__ import annotations

import struct
from collections.abc import Callable

__all__ = ["rename_symbols", "writable_symbols"]

_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE, _GROUP = 2, 17
_WRITABLE = 1  # a section's flag
_OFFSET_FIELD = 24  # of a section header; its size follows


def _sections(elf: bytes) -> tuple[int, list[tuple[int, ...]]]:
    """Where their headers start, and those."""
    (start,) = struct.unpack_from("<Q", elf, 0x28)
    count = struct.unpack_from("<H", elf, 0x3C)[0] or _SECTION.unpack_from(elf, start)[5]
    return start, [_SECTION.unpack_from(elf, start + i * _SECTION.size) for i in range(count)]


def writable_symbols(elf: bytes) -> list[str]:
    _, sections = _sections(elf)
    names = []
    for _, kind, _, _, offset, size, link, *_ in sections:
        table = elf[offset : offset + size] if kind == _SYMBOL_TABLE else b""
        for name, _, _, section, _, length in _SYMBOL.iter_unpack(table):
            if length and section < len(sections) and sections[section][2] & _WRITABLE:
                start = sections[link][4] + name
                names.append(elf[start : elf.index(0, start)].decode())
    return names


def rename_symbols(elf: bytes, rename: Callable[[str, bool], str]) -> bytes:
    """`rename` takes a symbol's name and whether this object defines it."""
    data = bytearray(elf)
    table_offset, sections = _sections(elf)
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

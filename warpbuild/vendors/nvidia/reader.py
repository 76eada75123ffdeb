"""Reads cubins and PTX back."""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Iterator
from typing import Any

from elftools.elf.elffile import ELFFile

from ...base.text import decode
from ..facts import Facts, Function

__all__ = ["read_cubin", "read_ptx"]

# Records of a cubin's .nv.info sections: a format, an attribute, and a length or a value.
_SIZED_RECORD = 4
_MAX_THREADS, _PARAMETER, _REGISTERS, _LARGE_PARAMETER = 0x05, 0x17, 0x2F, 0x45
_PTXAS_REPORT = re.compile(
    r"Function properties for (?P<name>\w+)\n.*?(?P<spill>\d+) bytes spill stores.*\n"
    r".*Used \d+ registers(?:.*?(?P<shared>\d+) bytes smem)?"
)
_PTX_ENTRY = re.compile(r"\.entry (\w+)\(([^)]*)\)([^{]*)\{")
_PTX_PARAMETER = re.compile(r"\.param (?:\.align (\d+) )?\.[a-z]+(\d+)[^,\[]*(?:\[(\d+)\])?")


def _records(section: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(section):
        form, attribute, length = struct.unpack_from("<BBH", section, position)
        position += 4
        if form == _SIZED_RECORD:
            yield attribute, section[position : position + length]
            position += length


def read_cubin(code: bytes, log: str) -> Facts:
    """The header does not tell `sm_90a` from `sm_90`, and only ptxas's log has the spills."""
    elf: Any = ELFFile(io.BytesIO(code))
    shift = 8 if elf.header.e_ident.EI_ABIVERSION >= 8 else 0
    target = f"sm_{elf.header.e_flags >> shift & 0xFF}"
    info = {s.name: s.data() for s in elf.iter_sections() if s.name.startswith(".nv.info")}
    symbols = elf.get_section_by_name(".symtab")
    registers = {
        symbols.get_symbol(struct.unpack_from("<I", value)[0]).name: struct.unpack("<4xI", value)[0]
        for attribute, value in _records(info[".nv.info"])
        if attribute == _REGISTERS
    }
    reports = {match["name"]: match for match in _PTXAS_REPORT.finditer(log)}
    functions = {}
    for name, count in registers.items():
        parameters, max_threads = [], None
        for attribute, value in _records(info.get(f".nv.info.{name}", b"")):
            if attribute in (_PARAMETER, _LARGE_PARAMETER):
                offset, word = struct.unpack_from("<6xHI", value)
                parameters.append(
                    (offset, word >> 18 if attribute == _PARAMETER else word & 0xFFFF)
                )
            elif attribute == _MAX_THREADS:
                (max_threads,) = struct.unpack_from("<I", value)
        report = reports.get(name)
        shared, spill = (
            (int(report["shared"] or 0), int(report["spill"])) if report else (None, None)
        )
        functions[name] = Function(sorted(parameters), None, max_threads, count, shared, spill)
    return Facts(target, functions, [])


def read_ptx(code: bytes) -> Facts:
    text = decode(code)
    target = re.findall(r"^\.target sm_(\w+)", text, re.MULTILINE)[0]
    functions = {}
    for name, declarations, directives in _PTX_ENTRY.findall(text):
        parameters, offset = [], 0
        for alignment, bits, count in _PTX_PARAMETER.findall(declarations):
            size = int(bits) // 8
            offset += -offset % int(alignment or size)
            parameters.append((offset, size * int(count or 1)))
            offset += parameters[-1][1]
        bound = re.search(r"\.maxntid (\d+)", directives)
        functions[name] = Function(parameters, max_threads=int(bound[1]) if bound else None)
    return Facts(f"compute_{target}", functions, [])

"""Reads the four kinds of code object: AMD's, cubins, PTX, and the simulators' host objects."""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Iterator
from typing import Any

from elftools.elf.elffile import ELFFile
from msgspec import msgpack

from ..targets.processors import PROCESSORS
from .facts import Facts, Function

__all__ = ["read_amd", "read_cubin", "read_host", "read_ptx"]

_AMD_METADATA_NOTE = 32
_AMD_FEATURE_SHIFTS = {"sramecc": 10, "xnack": 8}
_AMD_FEATURE_SIGNS = {2: "-", 3: "+"}
_REGISTER_BYTES = 4

# Records of a cubin's .nv.info sections: a format, an attribute, and a length or a value.
_SIZED_RECORD = 4
_MAX_THREADS, _PARAMETER, _REGISTERS, _LARGE_PARAMETER = 0x05, 0x17, 0x2F, 0x45
_PTXAS_REPORT = re.compile(
    r"Function properties for (?P<name>\w+)\n.*?(?P<spill>\d+) bytes spill stores.*\n"
    r".*Used \d+ registers(?:.*?(?P<shared>\d+) bytes smem)?"
)
_PTX_ENTRY = re.compile(r"\.entry (\w+)\(([^)]*)\)([^{]*)\{")
_PTX_PARAMETER = re.compile(r"\.param (?:\.align (\d+) )?\.[a-z]+(\d+)[^,\[]*(?:\[(\d+)\])?")


def _open(code: bytes) -> Any:
    return ELFFile(io.BytesIO(code))


def read_amd(code: bytes) -> Facts:
    elf = _open(code)
    flags = elf.header.e_flags
    names = [p.name for p in PROCESSORS.values() if p.mach and p.mach == flags & 0xFF]
    target = names[0] if names and elf.header.e_machine == "EM_AMDGPU" else "an unknown processor"
    for feature, shift in _AMD_FEATURE_SHIFTS.items():
        if sign := _AMD_FEATURE_SIGNS.get(flags >> shift & 3):
            target += f":{feature}{sign}"
    notes = [note for section in elf.iter_sections("SHT_NOTE") for note in section.iter_notes()]
    metadata = next(msgpack.decode(n.n_descdata) for n in notes if n.n_type == _AMD_METADATA_NOTE)
    functions = {
        kernel[".name"]: Function(
            parameters=[
                (argument[".offset"], argument[".size"])
                for argument in kernel.get(".args", ())
                if not argument[".value_kind"].startswith("hidden_")
            ],
            warp_size=kernel[".wavefront_size"],
            max_threads=kernel[".max_flat_workgroup_size"],
            registers=kernel[".vgpr_count"],
            shared_bytes=kernel[".group_segment_fixed_size"],
            spill_bytes=kernel.get(".vgpr_spill_count", 0) * _REGISTER_BYTES,
        )
        for kernel in metadata["amdhsa.kernels"]
    }
    return Facts(target, functions, [])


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
    elf = _open(code)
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
    text = code.decode(errors="replace")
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


def read_host(code: bytes) -> Facts:
    elf = _open(code)
    machine = elf.header.e_machine.removeprefix("EM_").lower()
    symbols = [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s.name]
    undefined = [s for s in symbols if s.entry.st_shndx == "SHN_UNDEF"]
    functions = {s.name: Function() for s in symbols if s.entry.st_info.type == "STT_FUNC"}
    return Facts(
        machine, functions, [s.name for s in undefined if s.entry.st_info.bind != "STB_WEAK"]
    )

"""Reads a simulator's host object back."""

from __future__ import annotations

import io
from typing import Any

from elftools.elf.elffile import ELFFile

from ..facts import Facts, Function

__all__ = ["read_object"]


def read_object(code: bytes) -> Facts:
    elf: Any = ELFFile(io.BytesIO(code))
    machine = elf.header.e_machine.removeprefix("EM_").lower()
    symbols = [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s.name]
    undefined = [s for s in symbols if s.entry.st_shndx == "SHN_UNDEF"]
    functions = {s.name: Function() for s in symbols if s.entry.st_info.type == "STT_FUNC"}
    return Facts(
        machine, functions, [s.name for s in undefined if s.entry.st_info.bind != "STB_WEAK"]
    )

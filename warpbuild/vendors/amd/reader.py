"""Reads an AMD code object back."""

from __future__ import annotations

import io
from typing import Any

from elftools.elf.elffile import ELFFile
from msgspec import msgpack

from ...model.targets.processors import PROCESSORS
from ..facts import Facts, Function

__all__ = ["read_code_object"]

_METADATA_NOTE = 32
_FEATURE_SHIFTS = {"sramecc": 10, "xnack": 8}
_FEATURE_SIGNS = {2: "-", 3: "+"}
_REGISTER_BYTES = 4


def read_code_object(code: bytes) -> Facts:
    elf: Any = ELFFile(io.BytesIO(code))
    flags = elf.header.e_flags
    names = [p.name for p in PROCESSORS.values() if p.mach and p.mach == flags & 0xFF]
    target = names[0] if names and elf.header.e_machine == "EM_AMDGPU" else "an unknown processor"
    for feature, shift in _FEATURE_SHIFTS.items():
        if sign := _FEATURE_SIGNS.get(flags >> shift & 3):
            target += f":{feature}{sign}"
    notes = [note for section in elf.iter_sections("SHT_NOTE") for note in section.iter_notes()]
    metadata = next(msgpack.decode(n.n_descdata) for n in notes if n.n_type == _METADATA_NOTE)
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

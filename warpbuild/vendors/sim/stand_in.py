"""Gives the user's code on `sim:<target>` the macros that the target's compiler predefines."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...base.text import decode
from ...model.unit import Imitation, Unit
from ..compiler import Workspace
from ..vendor import Vendor

__all__ = ["imitate"]

_DEFINITION = re.compile(r"^#define (\w+).*", re.MULTILINE)


def imitate(vendor: Vendor, unit: Unit, workspace: Workspace, zig: Callable[..., str]) -> None:
    """They follow the device header, which must still see a simulator."""
    header = workspace.source.with_name("wb_stand_in.h")
    flags = vendor.macro_flags(unit.target.real, unit.kernel.toolchain)
    zig(workspace, "clang", *flags, "-w", "-dM", "-E", "/dev/null", "-o", header)
    is_exact, words = unit.imitation is Imitation.EXACT, (*vendor.words, *vendor.processor_words)
    lines = ["#define WB_STAND_IN 1", *["#undef WB_SIM"] * is_exact]
    for match in _DEFINITION.finditer(decode(header.read_bytes())):
        if match[1].startswith(words) and (is_exact or not match[1].startswith("WB_")):
            lines += [f"#undef {match[1]}", match[0]]
    header.write_text("\n".join([*lines, ""]))
    both = f'<wb/device.h>\n#include "{header.name}"'.encode()
    workspace.source.write_bytes(workspace.source.read_bytes().replace(b"<wb/device.h>", both, 1))

"""Has NVRTC assemble PTX, by passing it as the inline assembly of an otherwise empty source.

NVRTC takes only C++, and pip has its assembler alone only in a package of 100 MB. nvJitLink takes
PTX, but makes relocatable code of it, with other instructions.
"""

from __future__ import annotations

import re

__all__ = ["carrier_source"]

# What nearly every unit for sm_90 has, from NVIDIA's bf16 header and from our own, and what
# those headers have in its place for older processors.
_BEFORE_SM_90 = {
    rb"\{ cvt\.f32\.bf16 (%\w+), (%\w+);\}": rb"{ mov.b32 \1, {0,\2};}",
    rb"griddepcontrol\.wait; mov\.u32 (%\w+), %dynamic_smem_size;": rb"mov.u32 \1, 0;",
    rb"/\* wb_hint \*/[^;]*;": b"",
}
# The text ends the function that it is in, and opens another. The assembler drops both.
_SOURCE = b"""\
extern "C" __device__ __attribute__((used)) void wb_before() {
  asm volatile(R"wb_carried_ptx(ret; } %b
  .func wb_after() {)wb_carried_ptx");
}
"""


def carrier_source(ptx: bytes, capability: int) -> bytes:
    functions = ptx.rstrip(b"\0").partition(b".address_size 64")[2]
    if capability < 90:
        for newer, older in _BEFORE_SM_90.items():
            functions = re.sub(newer, older, functions)
    return _SOURCE % functions

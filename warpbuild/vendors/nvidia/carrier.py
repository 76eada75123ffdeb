"""Has NVRTC assemble PTX, by passing it as the inline assembly of an otherwise empty source.

NVRTC takes only C++, and pip has its assembler alone only in a package of 100 MB. nvJitLink takes
PTX, but makes relocatable code of it, with other instructions.
"""

from __future__ import annotations

import re

__all__ = ["carrier_source"]

# To the nearest bf16, with ties to even, and to 0x7fff from any NaN.
_ROUNDING = rb"""{
  .reg .b32 wb_bits, wb_odd; .reg .b16 wb_rest; .reg .pred wb_is_nan;
  mov.b32 wb_bits, \2;
  bfe.u32 wb_odd, wb_bits, 16, 1;
  add.u32 wb_bits, wb_bits, wb_odd;
  add.u32 wb_bits, wb_bits, 0x7fff;
  setp.nan.f32 wb_is_nan, \2, \2;
  selp.b32 wb_bits, 0x7fff0000, wb_bits, wb_is_nan;
  mov.b32 {wb_rest, \1}, wb_bits;
}"""
# What nearly every unit has, from NVIDIA's bf16 header and from our own: the first processor that
# takes it, its text, and the equivalent for older ones.
_REPLACEMENTS = (
    (90, rb"\{ cvt\.f32\.bf16 (%\w+), (%\w+);\}", rb"{ mov.b32 \1, {0,\2};}"),
    (90, rb"griddepcontrol\.wait; mov\.u32 (%\w+), %dynamic_smem_size;", rb"mov.u32 \1, 0;"),
    (90, rb"/\* wb_hint \*/[^;]*;", b""),
    (80, rb"\{  cvt\.rn\.bf16\.f32 (%\w+), (%\w+);\}", _ROUNDING),
)
# The text ends the function that it is in, and opens another. The assembler drops both.
_SOURCE = b"""\
extern "C" __device__ __attribute__((used)) void wb_before() {
  asm volatile(R"wb_carried_ptx(ret; } %b
  .func wb_after() {)wb_carried_ptx");
}
"""


def carrier_source(ptx: bytes, capability: int) -> bytes:
    functions = ptx.rstrip(b"\0").partition(b".address_size 64")[2]
    for first, newer, older in _REPLACEMENTS:
        if capability < first:
            functions = re.sub(newer, older, functions)
    return _SOURCE % functions

"""Which versions of clang and of ROCm know each processor."""

from __future__ import annotations

from ...model.targets.processors import Processor

__all__ = ["first_clang", "first_rocm"]

# The exceptions: other processors need clang 18, and other generics 19.
_FIRST_CLANG = {
    "gfx1152": 19,
    **dict.fromkeys(("gfx950", "gfx1153", "gfx9-4-generic"), 20),
    "gfx1250": 21,
    "gfx1251": 22,
    "gfx12-5-generic": 23,
}
# Up to 6.3, the first release whose HIP and HSA runtimes both list the processor. For later ones,
# the first release that AMD built for it. Other processors need 5.7, and other generics 6.4.
_FIRST_ROCM = {
    **dict.fromkeys(("gfx1150", "gfx1151"), "6.1"),
    **dict.fromkeys(("gfx1200", "gfx1201"), "6.2"),
    "gfx1152": "6.4",
    **dict.fromkeys(("gfx950", "gfx9-4-generic"), "7.0"),
    "gfx1153": "7.12",
    **dict.fromkeys(("gfx1250", "gfx1251", "gfx12-5-generic"), "7.14"),
}


def first_clang(processor: Processor) -> int:
    return _FIRST_CLANG.get(processor.name, 19 if processor.members else 18)


def first_rocm(processor: Processor) -> str:
    return _FIRST_ROCM.get(processor.name, "6.4" if processor.members else "5.7")

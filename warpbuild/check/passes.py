"""The passes in which a source may be compiled, and what each predefines.

A set of passes is an integer with a bit for each: NVIDIA's device pass, one for each AMD processor,
the two host passes, and an old AMD compiler that still has the wavefront macros. A set of cards is
a set of device passes.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from ..model.targets.processors import PROCESSORS, Processor

__all__ = [
    "AMD",
    "AMD_CARDS",
    "AMD_HOST",
    "CARDS",
    "EVERY",
    "HOSTS",
    "LANES",
    "NVIDIA_CARDS",
    "OLD_AMD",
    "RADEON",
    "WAVEFRONT_MACROS",
    "Predefined",
    "by_family",
    "cards_of",
    "describe",
    "names_amd",
    "predefined",
    "reaching",
    "run_from_host",
    "union",
]

_T = TypeVar("_T")

NVIDIA_CARDS, _NVIDIA_HOST, AMD_HOST, OLD_AMD = 1, 2, 4, 8
_AMD_PROCESSORS = [p for p in PROCESSORS.values() if p.vendor == "amd" and not p.members]
_BITS = {processor.name: 16 << index for index, processor in enumerate(_AMD_PROCESSORS)}

AMD_CARDS = sum(_BITS.values())
CARDS = NVIDIA_CARDS | AMD_CARDS
HOSTS = _NVIDIA_HOST | AMD_HOST
NVIDIA = NVIDIA_CARDS | _NVIDIA_HOST
AMD = AMD_CARDS | AMD_HOST | OLD_AMD
EVERY = NVIDIA | AMD

WAVEFRONT_MACROS = ("__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__")


def cards_of(processor: Processor) -> int:
    """A simulator stands for every card of its width, and a generic for its members."""
    if processor.vendor == "sim":
        return LANES[processor.warp_size]
    if processor.vendor == "nvidia":
        return NVIDIA_CARDS
    return union(_BITS[member.name] for member in processor.members or (processor,))


def union(sets: Iterable[int]) -> int:
    return functools.reduce(int.__or__, sets, 0)


_REAL = [processor for processor in PROCESSORS.values() if processor.vendor != "sim"]
LANES = {width: union(cards_of(p) for p in _REAL if p.warp_size == width) for width in (32, 64)}
RADEON = LANES[32] & AMD_CARDS


def reaching(start: _T, every: int, above: Callable[[_T], Iterable[tuple[_T, int]]]) -> int:
    """The passes that lead down to `start`, in a graph whose edges each hold in some passes."""
    found, best, pending = 0, {start: every}, [start]
    while pending and found != every:
        current = pending.pop()
        parents = [(parent, passes) for parent, passes in above(current) if parent != current]
        found |= 0 if parents else best[current]
        for parent, passes in parents:
            if (passes := passes & best[current]) & ~best.get(parent, 0):
                best[parent] = best.get(parent, 0) | passes
                pending.append(parent)
    return found or every


def run_from_host(passes: int) -> int:
    """The cards that are driven by host code which these passes compile."""
    amd = (passes & AMD_CARDS or AMD_CARDS) if passes & AMD_HOST else 0
    return amd | (NVIDIA_CARDS if passes & _NVIDIA_HOST else 0)


@functools.cache
def describe(cards: int) -> str:
    parts = ["NVIDIA cards"] if cards & NVIDIA_CARDS else []
    if cards & AMD_CARDS == AMD_CARDS:
        return " and ".join([*parts, "every AMD card"])
    whole = {
        64: "64-lane AMD cards (gfx9: Instinct MI25 to MI355X)",
        32: "32-lane AMD cards (gfx10 to gfx12: Radeon, Instinct MI450)",
    }
    for width, words in whole.items():
        group = LANES[width] & AMD_CARDS
        if cards & group == group:
            parts.append(words)
        elif cards & group:
            names = ", ".join(name for name, bit in _BITS.items() if bit & cards & group)
            parts.append(f"{names} ({width} lanes)")
    return " and ".join(parts)


class Predefined(NamedTuple):
    passes: int  # where it is defined
    value: int | None = 1
    perhaps: int = 0  # where it may be


_AMD_DEVICE = Predefined(AMD_CARDS | OLD_AMD)
_EXACT = {
    **dict.fromkeys(WAVEFRONT_MACROS, Predefined(OLD_AMD, None)),
    **dict.fromkeys(("__HIP_DEVICE_COMPILE__", "__AMDGCN__", "__AMDGPU__"), _AMD_DEVICE),
    **dict.fromkeys(("__HIP__", "__HIPCC__", "__HCC__", "WB_AMD"), Predefined(AMD)),
    **dict.fromkeys(("__NVCC__", "__CUDACC_RTC__", "WB_NVIDIA"), Predefined(NVIDIA, None)),
    **dict.fromkeys(("__SPIRV__", "_MSC_VER", "DOXYGEN", "__DOXYGEN__"), Predefined(0)),
    **dict.fromkeys(("ROCM_VERSION_MAJOR", "HIP_VERSION_MAJOR"), Predefined(AMD, 7)),
    "ROCM_VERSION": Predefined(AMD, 70100),
    "HIP_VERSION": Predefined(AMD, 70100000),
    **dict.fromkeys(("__NVCOMPILER", "__NVCOMPILER_CUDA__", "__PGI"), Predefined(0, None, NVIDIA)),
    "__NVPTX__": Predefined(NVIDIA_CARDS),
    "__cplusplus": Predefined(EVERY, None),
}
_SWITCH = (
    r"(?:USE|USING|WITH|HAS|HAVE|ENABLED?|PLATFORM|BACKEND|IS|BUILD|TARGET|COMPIL(?:ER|ING|E_WITH)"
    r"|GPU|ON|ACTIVE|AVAILABLE)"
)
_AMD_WORD = r"(?:ROCM|HIP|HIPCC|HCC|AMD|AMDGPU|AMD_GPU)"
_NVIDIA_WORD = r"(?:CUDA|NVIDIA|NVCC|NVIDIA_GPU)"


def _switch_for(word: str) -> re.Pattern[str]:
    """Projects name their own vendor switches: USE_ROCM, GGML_USE_HIP, FOO_HIP_ENABLED."""
    return re.compile(rf"_*(?:(?:\w+_)?{_SWITCH}_{word}|(?:\w+_)?{word}_{_SWITCH}|{word})_*")


_AMD_SWITCH = _switch_for(_AMD_WORD)
_NVIDIA_SWITCH = _switch_for(_NVIDIA_WORD)


@functools.cache
def names_amd(name: str) -> bool:
    return name in ("__HIP__", "__HIP_DEVICE_COMPILE__") or bool(_AMD_SWITCH.fullmatch(name))


@functools.cache
def by_family(name: str) -> Predefined | None:
    """Of a build's switch for one width, such as FOO_RDNA, which is taken to be set rightly."""
    for lanes, words in ((32, "RDNA|NAVI|WAVE32"), (64, "CDNA|WAVE64")):
        if re.fullmatch(rf"(?!.*(?:NO|DISABLE)_)(?:\w+_)?(?:{words})", name):
            return Predefined(LANES[lanes] & AMD_CARDS, perhaps=AMD_HOST | OLD_AMD)
    return None


@functools.cache
def predefined(name: str, ported: bool) -> Predefined | None:
    """Until a file is `ported` and tells the vendors apart, its "CUDA" may mean any GPU."""
    if name in _EXACT:
        return _EXACT[name]
    if match := re.fullmatch(r"__(gfx\w+?)__", name):
        return Predefined(_BITS.get(match[1], 0))
    if match := re.fullmatch(r"__GFX(\d+)__", name):
        return Predefined(union(bit for card, bit in _BITS.items() if card[3:-2] == match[1]))
    if re.match(r"_+gfx\d", name, re.IGNORECASE):  # misspelt, so no compiler defines it
        return Predefined(0)
    if name.startswith("__CUDA_ARCH"):
        return Predefined(NVIDIA_CARDS, None)
    if re.fullmatch(r"CUDA(RT)?_VERSION|__CUDACC_VER\w+|_*HIP_PLATFORM_(NVIDIA|NVCC)_*", name):
        return Predefined(NVIDIA, None)
    if name in ("__CUDACC__", "__CUDA__", "GOOGLE_CUDA") or _NVIDIA_SWITCH.fullmatch(name):
        return Predefined(NVIDIA, perhaps=0 if ported else AMD)
    return Predefined(AMD) if names_amd(name) else None

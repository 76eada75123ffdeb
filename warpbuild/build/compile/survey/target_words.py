"""The words by which C++ can tell one target from another."""

from __future__ import annotations

import re

__all__ = ["names_a_processor", "names_a_target"]

_OF_A_PROCESSOR = re.compile(rb"\b(?:__CUDA_ARCH|__gfx|__GFX|__amdgcn_|__has_builtin|NV_IF_)")
_OF_A_VENDOR = re.compile(
    rb"\b(?:WB_(?:AMD|NVIDIA|SIM)\b|asm\b"
    rb"|__(?:CUDA|NVCC|NVPTX|HIP|AMD|builtin_amdgcn|clang|GNUC|x86|aarch64|asm))"
)


def names_a_processor(text: bytes) -> bool:
    return bool(_OF_A_PROCESSOR.search(text))


def names_a_target(text: bytes) -> bool:
    return names_a_processor(text) or bool(_OF_A_VENDOR.search(text))

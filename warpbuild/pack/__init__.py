"""Stage 6: packs each kernel's code objects into the vendors' fat binary formats."""

from .stage import FatBinary, Packed, Slice, pack

__all__ = ["FatBinary", "Packed", "Slice", "pack"]

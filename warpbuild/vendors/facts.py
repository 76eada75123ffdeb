"""What a code object says about itself."""

from __future__ import annotations

from dataclasses import dataclass

__all__ = ["Facts", "Function"]


@dataclass(frozen=True)
class Function:
    """None stands for what this kind of object does not record."""

    parameters: list[tuple[int, int]] | None = None  # offset and size
    warp_size: int | None = None
    max_threads: int | None = None
    registers: int | None = None
    shared_bytes: int | None = None
    spill_bytes: int | None = None  # per lane


@dataclass(frozen=True)
class Facts:
    target: str
    functions: dict[str, Function]
    undefined: list[str]  # symbols that it leaves to the linker

"""One fat binary per kernel and vendor, and where each target's code lies in it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ..engine.cache import Cache, digest, folder_digest
from ..engine.workers import Workers
from ..paths import PACKAGE_DIR
from ..toolchains import find_cuda
from ..verify import Verified
from .bundle import write_bundle

__all__ = ["FatBinary", "Packed", "Slice", "pack"]

_SUFFIXES = {"nvidia": "fatbin", "amd": "hipfb"}


@dataclass(frozen=True)
class Slice:
    offset: int
    size: int


@dataclass(frozen=True)
class FatBinary:
    kernel: str
    vendor: str
    data: bytes
    slices: dict[str, Slice]  # by target

    @property
    def path(self) -> str:
        return f"fatbin/{self.kernel}.{_SUFFIXES[self.vendor]}"

    @property
    def symbol(self) -> str:
        return f"wb_{_SUFFIXES[self.vendor]}_{self.kernel}"


@dataclass(frozen=True)
class Packed:
    code: Verified
    binary: FatBinary | None  # a simulator's object is linked as it is

    @property
    def slice(self) -> Slice | None:
        return self.binary.slices[self.code.object.target.name] if self.binary else None


def pack(verified: Sequence[Verified], cache: Cache, workers: Workers) -> list[Packed]:
    def owner(code: Verified) -> tuple[str, str]:
        return code.object.unit.kernel.name, code.object.target.vendor

    groups: dict[tuple[str, str], dict[str, bytes]] = {}
    for code in verified:
        if code.object.target.vendor in _SUFFIXES:
            groups.setdefault(owner(code), {})[code.object.target.name] = code.object.code

    old_drivers = any(code.object.least_driver.startswith("CUDA 12") for code in verified)

    def make(group: tuple[str, str]) -> FatBinary:
        tool = find_cuda().fatbin.version if group[1] == "nvidia" else ""
        tool += " for CUDA 12" if tool and old_drivers else ""
        key = digest(group, groups[group], tool, folder_digest(PACKAGE_DIR / "pack", "*.py"))
        return cache.remember(
            key, FatBinary, lambda: _fat_binary(*group, groups[group], old_drivers)
        )

    binaries = dict(zip(groups, workers.map("Packing", make, list(groups)), strict=True))
    return [Packed(code, binaries.get(owner(code))) for code in verified]


def _fat_binary(kernel: str, vendor: str, codes: dict[str, bytes], old_drivers: bool) -> FatBinary:
    data, places = write_bundle(codes) if vendor == "amd" else _concatenate(codes, old_drivers)
    slices = {name: Slice(*place) for name, place in zip(codes, places, strict=True)}
    return FatBinary(kernel, vendor, data, slices)


def _concatenate(codes: dict[str, bytes], old_drivers: bool) -> tuple[bytes, list[tuple[int, int]]]:
    """NVIDIA's tools read these as one fat binary, and the driver can be given just one."""
    pieces = [
        find_cuda().pack(code, name.partition("_")[2], name.startswith("compute_"), old_drivers)
        for name, code in codes.items()
    ]
    sizes = [len(piece) for piece in pieces]
    offsets = itertools.accumulate(sizes, initial=0)
    return b"".join(pieces), list(zip(offsets, sizes, strict=False))

"""Stage 6: one fat binary per kernel and vendor, and where each target's code lies in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..engine.cache import digest
from ..vendors import ALL_VENDORS
from ..vendors.compiler import vendor_digest
from .resources import Resources
from .verify import Verified

__all__ = ["FatBinary", "Packed", "Slice", "pack"]


@dataclass(frozen=True)
class Slice:
    offset: int
    size: int


@dataclass(frozen=True)
class FatBinary:
    kernel: str
    suffix: str
    section: str
    data: bytes
    slices: dict[str, Slice]  # by target

    @property
    def path(self) -> str:
        return f"fatbin/{self.kernel}.{self.suffix}"

    @property
    def symbol(self) -> str:
        return f"wb_{self.suffix}_{self.kernel}"


@dataclass(frozen=True)
class Packed:
    code: Verified
    binary: FatBinary | None  # a simulator's object is linked as it is

    @property
    def slice(self) -> Slice | None:
        return self.binary.slices[self.code.object.target.name] if self.binary else None


def pack(verified: Sequence[Verified], resources: Resources) -> list[Packed]:
    def owner(code: Verified) -> tuple[str, str]:
        return code.object.unit.kernel.name, code.object.target.vendor

    groups: dict[tuple[str, str], dict[str, bytes]] = {}
    for code in verified:
        groups.setdefault(owner(code), {})[code.object.target.name] = code.object.code
    drivers = [code.object.least_driver for code in verified]

    def fat_binary(group: tuple[str, str]) -> FatBinary | None:
        (kernel, vendor), codes = group, groups[group]
        if not (container := ALL_VENDORS[vendor].container):
            return None
        settings = container.settings(drivers)

        def make() -> FatBinary:
            data, places = container.pack(codes, settings)
            slices = {name: Slice(*place) for name, place in zip(codes, places, strict=True)}
            return FatBinary(kernel, container.suffix, container.section, data, slices)

        key = digest(group, codes, settings, vendor_digest(vendor))
        return resources.cache.remember(key, FatBinary, make)

    made = resources.workers.map("Packing", fat_binary, list(groups))
    binaries = dict(zip(groups, made, strict=True))
    return [Packed(code, binaries[owner(code)]) for code in verified]

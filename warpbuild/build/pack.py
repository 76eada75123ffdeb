"""Stage 6: one fat binary per kernel and vendor, and where each target's code lies in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..engine.cache import digest
from ..vendors import ALL_VENDORS
from ..vendors.compiler import vendor_digest
from ..vendors.vendor import Container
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
    slices: dict[str, list[Slice]]  # by target, one for each part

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
    def slices(self) -> list[Slice]:
        return self.binary.slices[self.code.object.target.name] if self.binary else []


@dataclass(frozen=True)
class _Layer:
    """A container holds one code object for each target, so each further part needs another."""

    data: bytes
    places: dict[str, tuple[int, int]]


def pack(verified: Sequence[Verified], resources: Resources) -> list[Packed]:
    def owner(code: Verified) -> tuple[str, str]:
        return code.object.unit.kernel.name, code.object.target.vendor

    containers = {name: one.container for name, one in ALL_VENDORS.items() if one.container}
    groups: dict[tuple[str, str, int], dict[str, bytes]] = {}
    for code in verified:
        for index, part in enumerate(code.object.parts if owner(code)[1] in containers else ()):
            groups.setdefault((*owner(code), index), {})[code.object.target.name] = part.code
    drivers = [code.object.least_driver for code in verified]

    def layer(group: tuple[str, str, int]) -> _Layer:
        codes, container = groups[group], containers[group[1]]
        settings = container.settings(drivers)

        def make() -> _Layer:
            data, places = container.pack(codes, settings)
            return _Layer(data, dict(zip(codes, places, strict=True)))

        key = digest("layer", codes, settings, vendor_digest(group[1]))
        return resources.cache.remember(key, _Layer, make)

    layers: dict[tuple[str, str], list[_Layer]] = {}
    for group, made in zip(
        groups, resources.workers.map("Packing", layer, list(groups)), strict=True
    ):
        layers.setdefault(group[:2], []).append(made)
    binaries = {key: _join(key[0], containers[key[1]], own) for key, own in layers.items()}
    return [Packed(code, binaries.get(owner(code))) for code in verified]


def _join(kernel: str, container: Container, layers: Sequence[_Layer]) -> FatBinary:
    slices: dict[str, list[Slice]] = {}
    start = 0
    for layer in layers:
        for target, (offset, size) in layer.places.items():
            slices.setdefault(target, []).append(Slice(start + offset, size))
        start += len(layer.data)
    data = b"".join(layer.data for layer in layers)
    return FatBinary(kernel, container.suffix, container.section, data, slices)

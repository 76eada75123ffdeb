"""The one table of processors. Nothing else states a warp size, or a size of shared memory."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .. import limits

__all__ = ["PROCESSORS", "Processor"]

_KIB = 1024


@dataclass(frozen=True)
class Processor:
    name: str
    vendor: str  # nvidia, amd or sim
    warp_size: int
    max_shared_bytes: int  # per block
    products: str = ""
    max_threads: int = limits.THREADS  # per block

    capability: int = 0  # NVIDIA: 10 * major + minor
    suffixes: str = ""  # NVIDIA: which of `a` and `f` exist
    tegra: bool = False  # NVIDIA: its cubins run on no other processor

    mach: int = 0  # AMD: the low byte of the ELF header's flags
    features: tuple[str, ...] = ()  # AMD: what a target id may switch on or off
    generic: str = ""  # AMD: the generic processor whose code also runs here

    @property
    def has_ptx(self) -> bool:
        return self.vendor == "nvidia"

    @property
    def members(self) -> tuple[Processor, ...]:
        """The processors that a generic stands for."""
        return tuple(member for member in PROCESSORS.values() if member.generic == self.name)


def _sm(
    capability: int, warp: int, shared_kib: int, products: str, suffixes: str = ""
) -> Processor:
    common = Processor(f"sm_{capability}", "nvidia", warp, shared_kib * _KIB, products)
    return replace(common, capability=capability, suffixes=suffixes, tegra="Jetson" in products)


def _gfx(
    name: str, mach: int, warp: int, shared_kib: int, features: str, generic: str, products: str
) -> Processor:
    common = Processor(f"gfx{name}", "amd", warp, shared_kib * _KIB, products)
    family = generic and f"gfx{generic}-generic"
    return replace(common, mach=mach, features=tuple(features.split()), generic=family)


_TABLE = (
    _sm(50, 32, 48, "GTX 750"),
    _sm(52, 32, 48, "GTX 900"),
    _sm(53, 32, 48, "Jetson Nano, TX1"),
    _sm(60, 32, 48, "P100"),
    _sm(61, 32, 48, "GTX 10"),
    _sm(62, 32, 48, "Jetson TX2"),
    _sm(70, 32, 96, "V100"),
    _sm(72, 32, 96, "Jetson Xavier"),
    _sm(75, 32, 64, "T4, RTX 20"),
    _sm(80, 32, 163, "A100, A30"),
    _sm(86, 32, 99, "A10, RTX 30"),
    _sm(87, 32, 163, "Jetson Orin"),
    _sm(88, 32, 99, ""),
    _sm(89, 32, 99, "L4, L40, RTX 40"),
    _sm(90, 32, 227, "H100, H200", "a"),
    _sm(100, 32, 227, "B200", "af"),
    _sm(101, 32, 227, "Jetson Thor (CUDA 12)", "af"),
    _sm(103, 32, 227, "B300", "af"),
    _sm(107, 32, 227, "Rubin", "af"),
    _sm(110, 32, 227, "Jetson Thor", "af"),
    _sm(120, 32, 99, "RTX 50", "af"),
    _sm(121, 32, 99, "GB10 (DGX Spark)", "af"),
    _gfx("900", 0x2C, 64, 64, "xnack", "9", "Vega 10, MI25"),
    _gfx("902", 0x2D, 64, 64, "xnack", "9", "Raven Ridge"),
    _gfx("904", 0x2E, 64, 64, "xnack", "9", "Vega 12"),
    _gfx("906", 0x2F, 64, 64, "sramecc xnack", "9", "MI50, MI60, Radeon VII"),
    _gfx("908", 0x30, 64, 64, "sramecc xnack", "", "MI100"),
    _gfx("909", 0x31, 64, 64, "xnack", "9", "Raven 2"),
    _gfx("90a", 0x3F, 64, 64, "sramecc xnack", "", "MI210, MI250, MI250X"),
    _gfx("90c", 0x32, 64, 64, "xnack", "9", "Renoir, Lucienne, Cezanne"),
    _gfx("942", 0x4C, 64, 64, "sramecc xnack", "9-4", "MI300A, MI300X, MI325X"),
    _gfx("950", 0x4F, 64, 160, "sramecc xnack", "9-4", "MI350X, MI355X"),
    _gfx("1010", 0x33, 32, 64, "xnack", "10-1", "RX 5700"),
    _gfx("1011", 0x34, 32, 64, "xnack", "10-1", "Pro V520"),
    _gfx("1012", 0x35, 32, 64, "xnack", "10-1", "RX 5500, Pro W5500"),
    _gfx("1013", 0x42, 32, 64, "xnack", "10-1", "BC-250"),
    _gfx("1030", 0x36, 32, 64, "", "10-3", "RX 6800 to 6950 XT, W6800, V620"),
    _gfx("1031", 0x37, 32, 64, "", "10-3", "RX 6700, 6750 XT"),
    _gfx("1032", 0x38, 32, 64, "", "10-3", "RX 6600, 6650 XT, W6600"),
    _gfx("1033", 0x39, 32, 64, "", "10-3", "Van Gogh"),
    _gfx("1034", 0x3E, 32, 64, "", "10-3", "RX 6500 XT"),
    _gfx("1035", 0x3D, 32, 64, "", "10-3", "Radeon 680M"),
    _gfx("1036", 0x45, 32, 64, "", "10-3", "Raphael"),
    _gfx("1100", 0x41, 32, 64, "", "11", "RX 7900, W7800, W7900"),
    _gfx("1101", 0x46, 32, 64, "", "11", "RX 7700 XT, 7800 XT, W7700, V710"),
    _gfx("1102", 0x47, 32, 64, "", "11", "RX 7600, 7700S"),
    _gfx("1103", 0x44, 32, 64, "", "11", "Radeon 780M"),
    _gfx("1150", 0x43, 32, 64, "", "11", "Radeon 890M"),
    _gfx("1151", 0x4A, 32, 64, "", "11", "Radeon 8060S"),
    _gfx("1152", 0x55, 32, 64, "", "11", "Radeon 860M"),
    _gfx("1153", 0x58, 32, 64, "", "11", "Radeon 820M"),
    _gfx("1200", 0x48, 32, 64, "", "12", "RX 9060, 9060 XT"),
    _gfx("1201", 0x4E, 32, 64, "", "12", "RX 9070, 9070 XT"),
    _gfx("1250", 0x49, 32, 320, "", "12-5", "MI450, MI455X"),
    _gfx("1251", 0x5A, 32, 320, "", "12-5", ""),
    _gfx("9-generic", 0x51, 64, 64, "xnack", "", ""),
    _gfx("9-4-generic", 0x5F, 64, 64, "sramecc xnack", "", ""),
    _gfx("10-1-generic", 0x52, 32, 64, "xnack", "", ""),
    _gfx("10-3-generic", 0x53, 32, 64, "", "", ""),
    _gfx("11-generic", 0x54, 32, 64, "", "", ""),
    _gfx("12-generic", 0x59, 32, 64, "", "", ""),
    _gfx("12-5-generic", 0x5B, 32, 64, "", "", ""),
    # Each simulator has the most shared memory of the cards in wide use at its width.
    Processor("sim32", "sim", 32, 227 * _KIB),
    Processor("sim64", "sim", 64, 160 * _KIB),
)

PROCESSORS = {processor.name: processor for processor in _TABLE}

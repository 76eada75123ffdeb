"""All that differs by vendor: finding its compiler, compiling, reading code back, and packing it.

Each vendor has a folder, and the stages reach it only through the interface in vendor.py.
"""

from __future__ import annotations

from ..model.targets import Target
from .amd import Amd
from .nvidia import Nvidia
from .sim import Simulator
from .vendor import Vendor

__all__ = ["ALL_VENDORS", "RICHEST_DIALECT", "SIMULATOR", "Vendor", "vendor_of"]

_OF_GPUS = (Nvidia(), Amd())
SIMULATOR = Simulator(_OF_GPUS)
ALL_VENDORS = {vendor.name: vendor for vendor in (*_OF_GPUS, SIMULATOR)}
# Code that names no target is surveyed as this vendor's, which has the most intrinsics.
RICHEST_DIALECT = ALL_VENDORS["nvidia"]


def vendor_of(target: Target) -> Vendor:
    return ALL_VENDORS[target.vendor]

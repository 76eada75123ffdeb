"""All that differs by vendor: finding its compiler, compiling, reading code back, and packing it.

Each vendor has a folder, and the stages reach it only through the interface in vendor.py.
"""

from __future__ import annotations

from ..model.targets import Target
from .amd import Amd
from .nvidia import Nvidia
from .sim import Simulator
from .vendor import Vendor

__all__ = ["ALL_VENDORS", "RICHEST_DIALECT", "Vendor", "vendor_of"]

ALL_VENDORS = {vendor.name: vendor for vendor in (Nvidia(), Amd(), Simulator())}
# Code that names no target is surveyed as this vendor's, which has the most intrinsics.
RICHEST_DIALECT = ALL_VENDORS["nvidia"]


def vendor_of(target: Target) -> Vendor:
    return ALL_VENDORS[target.vendor]

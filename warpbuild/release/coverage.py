"""Which code a release can promise a device."""

from __future__ import annotations

from collections.abc import Iterable

from ..model.targets import Target
from ..model.targets.processors import PROCESSORS
from ..model.targets.selection import Device, rank_targets

__all__ = ["covering_target"]


def covering_target(targets: Iterable[Target], device: Device) -> Target | None:
    """The dispatcher also offers a Tegra older cubins, but most drivers refuse them there."""
    processor = PROCESSORS.get(device.processor)
    for target in rank_targets(targets, device):
        if not (processor and processor.tegra) or target.is_ptx or target.processor == processor:
            return target
    return None

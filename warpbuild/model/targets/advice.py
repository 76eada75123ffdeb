"""What to add to a list of targets, so that it covers more devices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .processors import PROCESSORS
from .selection import Device, parse_device, rank_targets
from .target import Target, parse_targets

__all__ = ["family_members", "family_of", "narrow_ptx_note", "portable_ptx"]

# gfx12-5-generic is left out while zig's clang does not know it.
_FAMILIES = parse_targets(
    ["sm_100f sm_120f", *sorted({p.generic for p in PROCESSORS.values()} - {"", "gfx12-5-generic"})]
)


def family_of(device: Device) -> Target | None:
    """The one target whose code runs on this device and on its relatives."""
    processor = PROCESSORS.get(device.processor)
    if processor and processor.tegra:
        return None
    return next(iter(rank_targets(_FAMILIES, device)), None)


def family_members() -> dict[str, list[str]]:
    members: dict[str, list[str]] = {}
    for name, processor in PROCESSORS.items():
        if not processor.members and (family := family_of(parse_device(name))):
            members.setdefault(family.name, []).append(name)
    return members


def portable_ptx(targets: Iterable[Target]) -> Target:
    """PTX that runs on every device from the newest NVIDIA target on."""
    processors = (target.processor for target in targets if target.vendor == "nvidia")
    newest = max(processors, key=lambda one: one.capability, default=PROCESSORS["sm_80"])
    return Target(newest, is_ptx=True)


def narrow_ptx_note(targets: Sequence[Target]) -> str | None:
    """People add PTX for the sake of later devices, which that of an `a` or `f` does not serve."""
    outputs = (output for target in targets for output in target.outputs)
    ptx = [output for output in outputs if output.is_ptx and not output.stands_in]
    if not ptx or not all(output.suffix for output in ptx):
        return None
    names = " ".join(output.name for output in ptx)
    return (
        f"The only PTX is architecture-specific ({names}), so this build will not run on later "
        f"generations of GPU. Add {portable_ptx(ptx).name} for them."
    )

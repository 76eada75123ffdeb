"""Which targets' code can run on a device, and in which order. runtime/selection.c is its twin."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ...base.errors import fail
from .target import Target, parse_target

__all__ = ["Device", "Match", "match_target", "parse_device", "rank_targets"]

_SPECIFIC, _EXACT, _FAMILY, _OLDER, _PTX = range(5)


@dataclass(frozen=True)
class Device:
    vendor: str
    processor: str
    capability: int = 0
    features: tuple[str, ...] = ()  # those that it reports, such as ("xnack-",)

    @property
    def name(self) -> str:
        return ":".join((self.processor, *self.features))


@dataclass(frozen=True)
class Match:
    reason: str
    rank: tuple[int, ...] | None = None  # lower is better; None if the code cannot run there


def parse_device(text: str) -> Device:
    """An NVIDIA device may be newer than any in the table, since PTX can still run on it."""
    if match := re.fullmatch(r"sm_(\d{2,3})|(\d{1,2})\.(\d)", text.lower()):
        capability = int(match[1] or match[2] + match[3])
        return Device("nvidia", f"sm_{capability}", capability)
    target = parse_target(text)
    processor = target.processor
    if target.stands_in:
        return Device("sim", target.name)
    if target.vendor == "nvidia" and target == Target(processor):
        return Device("nvidia", processor.name, processor.capability)
    if target.vendor == "nvidia" or processor.members:
        example = (processor.members or (processor,))[0].name
        raise fail(
            f"'{text}' is a form of code, not a device", text, f"Name one such as {example}."
        )
    return Device(target.vendor, processor.name, features=target.features)


def rank_targets(targets: Iterable[Target], device: Device) -> list[Target]:
    """The code objects that can run, in the order in which the dispatcher tries them."""
    outputs = [output for target in targets for output in target.outputs]
    ranks = {target: rank for target in outputs if (rank := match_target(target, device).rank)}
    return sorted(ranks, key=lambda target: ranks[target])


def match_target(target: Target, device: Device) -> Match:
    if target.vendor != device.vendor:
        return Match("is for another vendor")
    if target.vendor == "nvidia":
        return _match_nvidia(target, device.capability)
    if target.vendor == "amd":
        return _match_amd(target, device)
    if target.name != device.name:
        return Match("is another simulator")
    return Match("is this simulator", (_EXACT,))


def _match_nvidia(target: Target, capability: int) -> Match:
    own = target.processor.capability
    same, same_major = own == capability, own // 10 == capability // 10
    if own > capability:
        return Match("is for newer devices")
    if target.suffix == "a" and not same:
        return Match("runs only on exactly its own capability")
    if target.suffix == "f" and not same_major:
        return Match("runs only within its own family")
    if target.is_ptx:
        tier, reason = _PTX, "is PTX, which the driver compiles when it is loaded"
    elif not same_major:
        return Match("is a cubin of another major version")
    elif target.processor.tegra and not same:
        return Match("is a Tegra cubin, which runs nowhere else")
    elif target.suffix == "f":
        tier, reason = _FAMILY, "is a cubin for its family"
    elif same:
        tier, reason = _SPECIFIC if target.suffix else _EXACT, "is a cubin for exactly this device"
    else:
        tier, reason = _OLDER, "is an older cubin of the same major version"
    # Within a tier the newest comes first, and then the one with a suffix.
    return Match(reason, (tier, -own, ("a", "f", "").index(target.suffix)))


def _match_amd(target: Target, device: Device) -> Match:
    members = target.processor.members
    if device.processor not in (member.name for member in members or (target.processor,)):
        return Match("is the generic of another family" if members else "is for another processor")
    for feature in target.features:
        if feature not in device.features:
            return Match(f"needs another {feature[:-1]} setting")
    if members:
        return Match("is the generic of its family", (_FAMILY,))
    return Match("is for exactly this processor", (_EXACT,))

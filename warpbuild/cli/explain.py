"""warpbuild explain"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence

from ..model.manifest import Manifest, least_drivers, read_manifest
from ..model.targets import Target, parse_target
from ..model.targets.advice import family_of, portable_ptx
from ..model.targets.processors import PROCESSORS
from ..model.targets.selection import Device, match_target, parse_device, rank_targets

__all__ = ["run"]


def run(arguments: argparse.Namespace) -> int:
    manifest = read_manifest(arguments.build_dir)
    device = parse_device(arguments.device)
    targets = [parse_target(name) for name in manifest.targets]
    with_code = {record.target for record in manifest.code_objects}
    ranked = [target for target in rank_targets(targets, device) if target.name in with_code]
    print(ranked[0].name if ranked else "none")
    for line in _reasons(manifest, device, targets, ranked):
        print(line)
    return 0 if ranked else 1


def _reasons(
    manifest: Manifest, device: Device, targets: Sequence[Target], ranked: Sequence[Target]
) -> Iterator[str]:
    drivers = least_drivers(manifest)
    if ranked:
        yield f"On {device.name} these are tried in order, until the driver loads one:"
    for target in ranked:
        needs = f"; needs {driver}" if (driver := drivers[target.name]) else ""
        reason = match_target(target, device).reason
        yield f"  {target.name} {reason} (warp size {target.warp_size}{needs})"
    if others := [target for target in targets if target not in ranked]:
        yield f"These do not run on {device.name}:"
    for target in others:
        match = match_target(target, device)
        yield f"  {target.name} {'has no variant of any kernel' if match.rank else match.reason}"
    if ranked:
        yield from _exceptions(manifest, device, ranked)
    else:
        yield from _advice(device, targets)


def _advice(device: Device, targets: Sequence[Target]) -> Iterator[str]:
    if device.processor in PROCESSORS:
        yield f"Add it to targets.yaml and build again:\n  targets: [..., {device.processor}]"
    else:
        older = (target for target in targets if target.processor.capability < device.capability)
        ptx = portable_ptx(older).name
        yield f"Add PTX to targets.yaml and build again:\n  targets: [..., {ptx}]"
    if (family := family_of(device)) and family not in targets:
        yield f"Or add {family.name}, which covers its whole family."


def _exceptions(manifest: Manifest, device: Device, ranked: Sequence[Target]) -> Iterator[str]:
    built = {(record.kernel, record.target) for record in manifest.code_objects}
    for kernel in manifest.kernels:
        own = [target.name for target in ranked if (kernel, target.name) in built]
        if own[:1] != [ranked[0].name]:
            instead = f"it gets {own[0]}" if own else "it cannot run"
            yield f"The kernel {kernel} has no variant for {ranked[0].name}: {instead}."
    processor, first = PROCESSORS.get(device.processor), ranked[0]
    if processor and processor.tegra and first.processor != processor and not first.is_ptx:
        yield f"Drivers before CUDA 13.2 refuse other cubins on Tegra. Add {processor.name}."

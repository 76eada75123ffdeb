"""warpbuild targets"""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path

from ..model.spec.project import project_file, project_targets
from ..model.targets import Target
from ..model.targets.choice import TargetChoice, choose_targets, variables_in_force
from ..model.targets.processors import PROCESSORS, Processor
from .table import print_table

__all__ = ["run"]

_HEADINGS = ("target", "warp size", "shared KiB")


def run(arguments: argparse.Namespace) -> int:
    choice = _choice(arguments)
    if choice and choice.notes:
        print(*choice.notes, sep="\n", file=sys.stderr)
    if arguments.json:
        targets = choice.targets if choice else map(Target, PROCESSORS.values())
        origins = choice.origins if choice else {}
        print(json.dumps([_record(t, origins.get(t.name)) for t in targets], indent=2))
    elif choice:
        rows: list[list[str | int]] = [
            [t.spelling, *_limits(t.processor), choice.origins[t.name], t.processor.products]
            for t in choice.targets
        ]
        print_table((*_HEADINGS, "from", "products"), rows)
    else:
        print_table((*_HEADINGS, "forms", "generic", "products"), map(_row, PROCESSORS.values()))
    return 0


def _choice(arguments: argparse.Namespace) -> TargetChoice | None:
    """What a build here would use; nothing, if no list is in force."""
    if arguments.all:
        return None
    if arguments.list:
        return choose_targets([" ".join(arguments.list)], "the command line", {}, final=True)
    if (file := project_file(Path.cwd())).exists():
        return project_targets(file, os.environ)
    return (
        choose_targets([], "the environment", os.environ)
        if variables_in_force(os.environ)
        else None
    )


def _record(target: Target, origin: str | None) -> dict[str, object]:
    return {
        "name": target.name,
        "vendor": target.vendor,
        "warp_size": target.warp_size,
        "max_shared_bytes": target.processor.max_shared_bytes,
        "ptx": target.is_ptx or target.with_ptx,
        "from": origin,
    }


def _limits(processor: Processor) -> tuple[int, int]:
    return processor.warp_size, processor.max_shared_bytes // 1024


def _row(processor: Processor) -> list[str | int | None]:
    forms = [*processor.suffixes, *(f":{feature}+/-" for feature in processor.features)]
    forms += ["+ptx"] if processor.has_ptx else []
    return [
        processor.name,
        *_limits(processor),
        " ".join(forms),
        processor.generic,
        processor.products,
    ]

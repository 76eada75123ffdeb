"""warpbuild targets"""

from __future__ import annotations

import argparse

from ..processors import PROCESSORS, Processor
from .table import print_table

__all__ = ["run"]


def run(arguments: argparse.Namespace) -> int:
    headings = ("target", "warp size", "shared KiB", "forms", "generic", "products")
    print_table(headings, map(_row, PROCESSORS.values()))
    return 0


def _row(processor: Processor) -> list[str | int | None]:
    forms = [*processor.suffixes, *(f":{feature}+/-" for feature in processor.features)]
    forms += ["+ptx"] if processor.vendor == "nvidia" else []
    return [
        processor.name,
        processor.warp_size,
        processor.max_shared_bytes // 1024,
        " ".join(forms),
        processor.generic,
        processor.products,
    ]

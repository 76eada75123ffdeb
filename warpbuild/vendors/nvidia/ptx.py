"""Which drivers load NVIDIA code, and how PTX is made to load on older ones.

A compiler marks PTX with its own version of the instruction set, and a driver refuses a version
that it does not know, even if the code uses nothing new.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence

from ...model.targets import Target
from .versions import first_cuda

__all__ = ["least_driver", "used_variables", "with_oldest_version"]

_VERSION = re.compile(rb"^\.version (\d+)\.(\d+)", re.MULTILINE)
_CUDA_OVER_PTX = 4  # PTX 8 came with CUDA 12, and PTX 9 with CUDA 13
_DRIVERS = {
    (12, 0): 525,
    (12, 1): 530,
    (12, 2): 535,
    (12, 3): 545,
    (12, 4): 550,
    (12, 5): 555,
    (12, 8): 570,
    (12, 9): 575,
    (13, 0): 580,
}


def with_oldest_version(ptx: bytes, assembles: Callable[[bytes], bool]) -> bytes:
    """The assembler refuses an instruction or a target that is newer than the stated version."""
    major, newest = _version(ptx)
    for minor in range(newest):
        older = _VERSION.sub(b".version %d.%d" % (major, minor), ptx, count=1)
        if assembles(older):
            return older
    return ptx


def least_driver(target: Target, parts: Sequence[bytes], toolkit: str) -> str:
    """A cubin loads on any driver of its toolkit's major version that knows the processor."""
    needed = (int(toolkit.partition(".")[0]), 0)
    if target.is_ptx:
        major, minor = max(map(_version, parts))
        # CUDA 12.6 brought no new PTX, so the later numbers of that series are one apart.
        needed = (major + _CUDA_OVER_PTX, minor + (major == 8 and minor > 5))
    needed = max(needed, first_cuda(target))
    driver = f" ({_DRIVERS[needed]})" if needed in _DRIVERS else ""
    return f"CUDA {needed[0]}.{needed[1]}{driver}"


def used_variables(ptx: bytes) -> list[str]:
    """Of global memory. Constants are among them, and PTX declares even those that nothing uses."""
    declared = re.findall(rb"^(?:\.\w+ )?\.global [^=;\n]*?([\w$]+)(?:\[\d*\])* ?[=;]", ptx, re.M)
    pattern = rb"(?<![\w$])(?:%b)(?![\w$])" % b"|".join(map(re.escape, declared))
    mentions = Counter(re.findall(pattern, ptx) if declared else ())
    return [name.decode() for name, count in mentions.items() if count > 1]


def _version(ptx: bytes) -> tuple[int, int]:
    match = _VERSION.search(ptx)
    assert match, "PTX begins with its version"
    return int(match[1]), int(match[2])

"""How many compilers fit at once in this machine or container."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

__all__ = ["default_jobs"]

_BYTES_PER_JOB = 1 << 30


def default_jobs(root: Path = Path("/")) -> int:
    """`root` holds proc/ and sys/."""
    bounds = [len(os.sched_getaffinity(0))]
    for folder in _control_groups(root, "cpu"):
        quota = _numbers(folder / "cpu.max")
        quota += _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        if len(quota) == 2:  # with no limit, the first word is `max` or -1
            bounds.append(math.ceil(quota[0] / quota[1]))
    available = re.findall(r"MemAvailable: *(\d+) kB", _read(root / "proc/meminfo"))
    memory = [int(kibibytes) << 10 for kibibytes in available]
    for folder in _control_groups(root, "memory"):
        memory += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
    return max(min(bounds + [size // _BYTES_PER_JOB for size in memory]), 1)


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's group and all above it, in both versions of the hierarchy."""
    groups = re.findall(r"^\d+:([^:\n]*):/(.*)$", _read(root / "proc/self/cgroup"), re.MULTILINE)
    for controllers, group in groups:
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            yield from (mount / level for level in (Path(group), *Path(group).parents))


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _numbers(path: Path) -> list[int]:
    return [int(word) for word in _read(path).split() if word.isdecimal()]

"""warpbuild cache"""

from __future__ import annotations

import argparse

from ..engine.cache import cache_dir
from ..engine.cache_size import measure, prune, show_size, size_limit

__all__ = ["run"]


def run(arguments: argparse.Namespace) -> int:
    folder, limit = cache_dir(), size_limit()
    usage = before = measure(folder)
    if arguments.action != "show":
        prune(folder, limit if arguments.action == "prune" else 0)
        usage = measure(folder)
        print(f"Removed {show_size(max(before.total - usage.total, 0))}.")
    print(f"Folder:  {folder}")
    print(f"Entries: {usage.entries}")
    print(f"Size:    {show_size(usage.total)}, of which {show_size(usage.zig_bytes)} is zig's")
    print(f"Limit:   {show_size(limit)}")
    return 0

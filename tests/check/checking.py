"""Runs `warpbuild check`, and reads the findings that a source says it should have."""

import json
import re
from pathlib import Path

from projects import warpbuild, write_files

MASK = "__device__ int f(int v) { return __shfl_sync(0xffffffff, v, 0); }\n"


def findings(*words):
    result = warpbuild("check", "--format", "json", *words)
    found = json.loads(result.out)
    assert result.status == (1 if found else 0), result.err
    return found


def found_in(*words):
    return {(Path(one["path"]).name, one["line"], one["rule"]) for one in findings(*words)}


def marked_in(folder):
    """A line that ends in `//! rule` has that finding, and no other line has any."""
    return {
        (path.name, number, rule)
        for path in folder.rglob("*.*")
        if path.is_file()
        for number, line in enumerate(path.read_text().split("\n"), 1)
        for rule in re.findall(r"(?://|#)! ([\w-]+)", line)
    }


def assert_as_marked(folder, files, *paths):
    write_files(folder, files)
    found, marked = found_in(*([folder / path for path in paths] or [folder])), marked_in(folder)
    assert found == marked, f"missed {sorted(marked - found)}, extra {sorted(found - marked)}"

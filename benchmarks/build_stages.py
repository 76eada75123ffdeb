"""Runs warpbuild's command line, then prints each stage's CPU time and the peak memory, as JSON."""

from __future__ import annotations

import json
import os
import re
import resource
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from warpbuild.build import pipeline
from warpbuild.build.link import Linker
from warpbuild.cli import main

seconds: Counter[str] = Counter()


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        start = cpu_seconds()
        result = function(*arguments, **options)
        seconds[stage] += cpu_seconds() - start
        return result

    return call


if __name__ == "__main__":
    for name in ("plan", "render", "compile_sources", "verify", "pack", "generate_host"):
        setattr(pipeline, name, timed(name.replace("_", " "), getattr(pipeline, name)))
    for name, stage in (("__init__", "compile host"), ("link", "compile binding, and link")):
        setattr(Linker, name, timed(stage, getattr(Linker, name)))
    status = main(sys.argv[1:])
    seconds["the rest"] = cpu_seconds() - sum(seconds.values())
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    kibibytes = {
        "own": int(peak[0]),
        "compiler": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss,
    }
    megabytes = {name: round(size * 1024 / 1e6) for name, size in kibibytes.items()}
    print(json.dumps({"stages": seconds, "megabytes": megabytes}))
    sys.exit(status)

"""How long builds take, beside the conventional build of the same kernels for the same targets.

    python benchmarks/build.py [--parts LIST] [--count N] [--rocm PATH] [-j N]

cold         ordinary kernels, from an empty cache, against nvcc and clang under Ninja
rebuilds     with no change, after an edit, and after adding a target
scale        one, then ten times as many kernels
large        one kernel of 1,000 variants, with one job and with several
warpkernels  this repository's kernels, as in `cold`
earlier      this repository's kernels for NVIDIA, against an earlier checkout; needs --earlier
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from build_projects import (
    Compilers,
    write_large,
    write_ordinary,
    write_ordinary_conventional,
    write_rendered_conventional,
)
from size import find_program, version_of

from warpbuild.cli.table import print_table
from warpbuild.engine.capacity import default_jobs
from warpbuild.model.spec import Overrides, load_project

REPOSITORY = Path(__file__).resolve().parent.parent
PARTS = ("cold", "rebuilds", "scale", "large", "warpkernels", "earlier")
COMMON_NVIDIA = "7.5,8.0,8.6,8.9,9.0,10.0,12.0"
NO_OP_RUNS = 11


@dataclass(frozen=True)
class Run:
    cpu: float  # seconds, with all child processes
    wall: float
    output: str

    @property
    def cells(self) -> list[str]:
        return [f"{self.cpu:.2f}", f"{self.wall:.2f}"]

    @property
    def compiled(self) -> str:
        return str(re.findall(r"compiled (\d+ of \d+)", self.output)[0])

    @property
    def profile(self) -> Any:
        return json.loads(self.output.splitlines()[-1])

    def over(self, other: Run) -> list[str]:
        return [f"{self.cpu / other.cpu:.2f} x", f"{self.wall / other.wall:.2f} x"]


def measure(*command: str | Path, variables: dict[str, str] | None = None) -> Run:
    start = time.perf_counter()
    process = subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert process.stdout
    output = process.stdout.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(output)
    return Run(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, output)


def with_cache_in(folder: Path) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "WARPBUILD_CACHE_DIR": str(folder / "cache")}


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments, self.scratch = arguments, scratch
        self.jobs = f"-j{arguments.jobs}"
        self.project = load_project(REPOSITORY, Overrides(kernels=arguments.kernels))
        self.targets = [target for target in self.project.targets if target.vendor != "sim"]
        self.listed = ",".join(target.spelling for target in self.targets)

    @property
    def compilers(self) -> Compilers:
        nvcc, clang = find_program(self.arguments.nvcc), find_program(self.arguments.clang)
        print(f"nvcc {version_of(nvcc)}, clang {version_of(clang)}")
        return Compilers(nvcc, clang, self.arguments.rocm)

    def build(self, project: Path, *options: str, profile: bool = False) -> Run:
        """Each project has a cache of its own, which starts empty, zig's part included."""
        own = self.scratch / f"{project.name}-files"
        program = [str(Path(__file__).with_name("build_stages.py"))] if profile else ["-mwarpbuild"]
        words = ["build", str(project), "--out", str(own / "out"), self.jobs, *options]
        return measure(sys.executable, *program, *words, variables=with_cache_in(own))

    def ordinary(self, count: int) -> Path:
        folder = self.scratch / f"ordinary{count}"
        return folder if folder.exists() else write_ordinary(folder, count, self.targets)

    def compare(self, ours: Run, conventional: Path) -> None:
        theirs = measure("ninja", "-C", conventional, self.jobs)
        rows = [["conventional", *theirs.cells], ["warpbuild", *ours.cells]]
        print_table(("", "CPU s", "wall s"), [*rows, ["ratio", *ours.over(theirs)]])
        print()
        stages = ours.profile["stages"]
        rows = [[name, f"{cpu:.2f}", f"{cpu / ours.cpu:.0%}"] for name, cpu in stages.items()]
        print_table(("warpbuild's stage", "CPU s", "share"), rows)

    def cold(self) -> None:
        count, folder = self.arguments.count, self.scratch / "conventional"
        print(f"{count} kernels of 15 variants, for {self.listed}")
        conventional = write_ordinary_conventional(folder, count, self.targets, self.compilers)
        self.compare(self.build(self.ordinary(count), profile=True), conventional)

    def rebuilds(self) -> None:
        project = self.ordinary(self.arguments.count)
        self.build(project)
        runs = [self.build(project) for _ in range(NO_OP_RUNS)]
        cpu, wall = (statistics.median(getattr(r, name) for r in runs) for name in ("cpu", "wall"))
        results = {f"no change (median of {NO_OP_RUNS})": Run(cpu, wall, runs[-1].output)}
        template = project / "templates/norm0.cu.j2"
        template.write_text(template.read_text().replace("sum = 0", "sum = 1"))
        results["one kernel edited"] = self.build(project)
        results["one target added"] = self.build(project, "--targets", f"{self.listed},sm_89")
        rows = [[title, *run.cells, run.compiled] for title, run in results.items()]
        print_table(("", "CPU s", "wall s", "units compiled"), rows)

    def scale(self) -> None:
        rows, runs = [], []
        for count in (self.arguments.scale_from, 10 * self.arguments.scale_from):
            project = write_ordinary(self.scratch / f"scale{count}", count, self.targets)
            runs.append(run := self.build(project, profile=True))
            memory = run.profile["megabytes"]["own"]
            self.build(project)
            rows.append([str(count), *run.cells, memory, f"{self.build(project).wall:.2f}"])
        rows.append(["ratio", *runs[1].over(runs[0]), None, None])
        print_table(("kernels", "CPU s", "wall s", "own peak MB", "no-op s"), rows)

    def large(self) -> None:
        rows, runs, libraries = [], [], set()
        for name, jobs in (("alone", "-j1"), ("together", self.jobs)):
            runs.append(
                run := self.build(write_large(self.scratch / name, "sm_90"), jobs, profile=True)
            )
            rows.append([jobs, *run.cells, *run.profile["megabytes"].values()])
            libraries.add((self.scratch / f"{name}-files/out/lib/liblarge.so").read_bytes())
        rows.append(["ratio", *runs[1].over(runs[0]), None, None])
        print_table(("", "CPU s", "wall s", "own peak MB", "a compiler's peak MB"), rows)
        if len(libraries) > 1:
            raise SystemExit("The two libraries differ.")

    def earlier(self) -> None:
        checkout, options = self.arguments.earlier, ("--targets", COMMON_NVIDIA, "-j1")
        own = self.scratch / "before"
        command = [checkout / ".venv/bin/warpbuild", "build", checkout, "--out", own / "out"]
        # Side by side, so that a change in the machine's speed affects them alike.
        with ThreadPoolExecutor() as pool:
            before = pool.submit(measure, *command, *options, variables=with_cache_in(own))
            started = {
                "earlier warpbuild, its kernels": before,
                "this warpbuild, those kernels": pool.submit(self.build, checkout, *options),
                "this warpbuild, its kernels": pool.submit(self.build, REPOSITORY, *options),
            }
        runs = {name: future.result() for name, future in started.items()}
        rows = [
            [name, run.cells[0], run.over(before.result())[0], run.compiled]
            for name, run in runs.items()
        ]
        print_table(("", "CPU s", "ratio", "units compiled"), rows)

    def warpkernels(self) -> None:
        names = ",".join(kernel.name for kernel in self.project.kernels)
        print(f"{names}, for {self.listed}")
        project = replace(self.project, targets=tuple(self.targets))
        conventional = write_rendered_conventional(self.scratch / "peer", project, self.compilers)
        ours = self.build(REPOSITORY, "--targets", self.listed, "--kernels", names, profile=True)
        self.compare(ours, conventional)


def main() -> None:
    def words(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--parts", type=words, default=PARTS[:-1], metavar="LIST")
    add("--count", type=int, default=8, help="kernels for cold and rebuilds (default: 8)")
    add("--scale-from", type=int, default=2, help="the fewer kernels for scale (default: 2)")
    add("--kernels", type=words, metavar="LIST", help="which of warpkernels (default: all)")
    add("--earlier", type=Path, metavar="FOLDER", help="a checkout, installed in its own .venv")
    add("-j", "--jobs", type=int, default=default_jobs())
    add("--nvcc", default="/usr/local/cuda/bin/nvcc")
    add("--clang", default="clang-22")
    add("--rocm", type=Path, default=os.environ.get("ROCM_PATH", "/opt/rocm"))
    arguments = parser.parse_args()
    arguments.rocm = arguments.rocm.absolute()
    if not set(arguments.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if "earlier" in arguments.parts and not arguments.earlier:
        parser.error("name the checkout with --earlier")
    if "cold" in arguments.parts and not (arguments.rocm / "include/hip").is_dir():
        parser.error(f"{arguments.rocm} has no HIP headers: see docs/guides/builds.md")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments, Path(scratch))
        for part in filter(arguments.parts.__contains__, PARTS):
            print(f"\n== {part}, {arguments.jobs} jobs", flush=True)
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()

"""Seeds width faults into warpkernels and the examples, and counts those that still get a pass.

    python benchmarks/mutation.py build/mutation

It needs no GPU. Results are kept in that folder, so a run that was stopped goes on where it was.
docs/guides/testing.md has the method.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import yaml
from mutants import Mutation, mutations_of

from warpbuild.testing.library import load_library
from warpbuild.testing.regions import Regions

REPOSITORY = Path(__file__).parents[1]
PROJECTS = (".", "examples/cmake/kernels", "examples/porting", "examples/release", "examples/wheel")
HARMLESS = Path(__file__).with_name("harmless_mutants.tsv")
KERNELS_PER_LINE = 3  # of those that use a shared file
NEARBY_LINES = 4  # a declaration has no code, but the lines around it do


@dataclass(frozen=True)
class Mutant:
    project: Path
    kernel: str
    file: str
    mutation: Mutation

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kernel, self.file, " ".join(self.mutation.changed.split())


def test(project: Path, *options: str) -> dict[str, tuple[str, str]]:
    """By kernel, its verdict and what was reported."""
    command = [sys.executable, "-m", "warpbuild", "test", project, "--format", "junit", *options]
    output = subprocess.run(command, capture_output=True, check=False).stdout
    verdicts = {}
    for case in ElementTree.fromstring(output).iter("testcase"):
        failure = case.find("failure")
        found = ("passed", "") if failure is None else (failure.attrib["type"], failure.text or "")
        verdicts[case.attrib["name"]] = found
    return verdicts


def prepare(original: Path, project: Path) -> None:
    """A copy for the two simulators and the first dtype, with no references, that passes."""
    shutil.rmtree(project, ignore_errors=True)
    for name in ("templates", "csrc"):
        if (original / name).is_dir():
            shutil.copytree(original / name, project / name)
    keys = yaml.safe_load((original / "targets.yaml").read_text())
    keys = {name: value for name, value in keys.items() if name not in ("release", "python")}
    (project / "targets.yaml").write_text(yaml.safe_dump(keys | {"targets": ["sim32", "sim64"]}))
    for path in [*project.rglob("*.j2"), *project.rglob("*.yaml")]:
        path.write_text(re.sub(r"(?m)^( +T: \[f32), .*\]", r"\1]", path.read_text()))
    for path in project.rglob("*.test.py"):
        path.write_text(
            f"{path.read_text()}\nglobals().pop('reference', None)\naccepted_gaps = []\n"
        )
    # Or a gap that the original has too would count as a catch.
    for kernel, (verdict, text) in test(project).items():
        if verdict == "failed":
            sys.exit(f"{kernel} fails with no fault in it:\n{text}")
        template = next(project.rglob(f"{kernel}.cu.j2"))
        gaps = ", ".join(re.findall(r"add (.*) to `accepted_gaps`", text))
        with template.with_name(f"{kernel}.test.py").open("a") as file:
            file.write(f"accepted_gaps = [{gaps}]\n")
    (project / "prepared").touch()


def mutants_in(project: Path) -> Iterator[Mutant]:
    library = load_library(project / "build/test")
    users = defaultdict[str, list[str]](list)
    compiled: dict[str, set[tuple[str, int]]] = {}
    for kernel, files in library.manifest.sources.items():
        regions = Regions(library, kernel, ["sim32", "sim64"], project)
        compiled[kernel] = regions.lines(regions.places)
        for file in files:
            users[file].append(kernel)
    for file, kernels in sorted(users.items()):
        for mutation in mutations_of((project / file).read_text()):
            nearby = {(file, mutation.line + n) for n in range(-NEARBY_LINES, NEARBY_LINES + 1)}
            using = [kernel for kernel in kernels if compiled[kernel] & nearby] or kernels
            using.sort(key=lambda name: zlib.crc32(f"{name}{mutation.line}".encode()))
            yield from (Mutant(project, name, file, mutation) for name in using[:KERNELS_PER_LINE])


def run(mutant: Mutant, folder: Path) -> tuple[str, str]:
    name = f"{mutant.kernel}-{zlib.crc32(repr((mutant.key, mutant.mutation.line)).encode()):08x}"
    record, copy = folder / f"{name}.json", folder / name
    if not record.is_file():
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(mutant.project, copy, ignore=shutil.ignore_patterns("build"))
        path = copy / mutant.file
        path.write_text(mutant.mutation.applied_to(path.read_text()))
        verdicts = test(copy, "--kernels", mutant.kernel, "-j", "1")
        verdict, text = verdicts.get(mutant.kernel) or ("not built", verdicts["the build"][1])
        record.write_text(json.dumps([verdict, text]))
        shutil.rmtree(copy)
    verdict, text = json.loads(record.read_text())
    return verdict, text


def report(results: dict[Mutant, tuple[str, str]]) -> None:
    """A mutant that passes counts as a miss, unless it was read and found to change nothing."""
    with HARMLESS.open() as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        harmless = {(row["kernel"], row["file"], row["line"]) for row in rows}
    counts = defaultdict[str, Counter[str]](Counter)
    for mutant, (verdict, _) in results.items():
        outcome = verdict
        if verdict == "passed":
            outcome = "harmless" if mutant.key in harmless else "missed"
        if outcome == "missed":
            print("Missed:", *mutant.key, sep="\t")
        for fault in (mutant.mutation.fault, "all"):
            counts[fault][outcome] += 1
    outcomes = ("failed", "unproven", "missed", "harmless", "not built")
    print(f"{'fault':18}", *(f"{outcome:>9}" for outcome in outcomes))
    for fault in sorted(counts, key=lambda name: (name == "all", name)):
        print(f"{fault:18}", *(f"{counts[fault][outcome]:9}" for outcome in outcomes))
    caught = counts["all"]["failed"] + counts["all"]["unproven"]
    changing = caught + counts["all"]["missed"]
    print(f"{caught} of {changing} got no pass ({caught / changing:.1%}).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.absolute()
    mutants = []
    for number, name in enumerate(PROJECTS):
        if not ((project := folder / f"project{number}") / "prepared").is_file():
            prepare(REPOSITORY / name, project)
        mutants += mutants_in(project)
    print(f"{len(mutants)} mutants.", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda mutant: run(mutant, folder), mutants)
        report(dict(zip(mutants, results, strict=True)))


if __name__ == "__main__":
    main()

"""Looks each source up in the cache, and compiles the rest in temporary copies of the project."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..cache import Cache, digest, folder_digest
from ..errors import BuildError, Problem, merge
from ..paths import INCLUDE_DIR, PACKAGE_DIR
from ..plan import Unit
from ..render import Source
from ..targets import Target
from ..toolchains import ToolFailure
from ..workers import Workers
from .base import Compiler, Workspace
from .compilers import compiler_for
from .diagnostics import read_log
from .headers import Headers

__all__ = ["CodeObject", "Compiled", "compile_sources"]


@dataclass(frozen=True)
class CodeObject:
    unit: Unit
    target: Target  # `sm_120+ptx` gives one for sm_120, and one for compute_120
    code: bytes
    log: str
    least_driver: str


@dataclass(frozen=True)
class Compiled:
    objects: tuple[CodeObject, ...]
    warnings: tuple[Problem, ...]
    headers: tuple[Path, ...]
    cache_misses: int


@dataclass(frozen=True)
class _Output:
    codes: list[bytes]
    log: str


@dataclass(frozen=True)
class _Job:
    source: Source
    compiler: Compiler
    headers: dict[str, bytes]  # by their paths from the project's folder
    include_dirs: list[str]

    @property
    def key(self) -> str:
        own_code = [folder_digest(PACKAGE_DIR / name, "*.py") for name in ("compile", "toolchains")]
        compiler = self.compiler
        return digest(
            compiler.what_it_compiles(self.source), self.headers, self.include_dirs,
            compiler.flags, compiler.identity(), folder_digest(INCLUDE_DIR), own_code,
        )  # fmt: skip


def compile_sources(
    sources: Sequence[Source], root: Path, machine: str, cache: Cache, workers: Workers
) -> Compiled:
    headers = Headers()
    jobs = [_job(source, root, machine, headers) for source in sources]
    keys = [job.key for job in jobs]
    outputs = {key: output for key in keys if (output := cache.get(key, _Output))}
    missing = {key: job for key, job in zip(keys, jobs, strict=True) if key not in outputs}

    def run(key: str) -> None:
        outputs[key] = _compile(missing[key], root)
        cache.put(key, outputs[key])

    workers.map("Compiling", run, list(missing))
    objects, warnings = [], []
    for key, job in zip(keys, jobs, strict=True):
        unit, output = job.source.unit, outputs[key]
        warnings += read_log(output.log, unit, root)
        for target, code in zip(unit.target.outputs, output.codes, strict=True):
            finished, least_driver = job.compiler.finish(code), job.compiler.least_driver(target)
            objects.append(CodeObject(unit, target, finished, output.log, least_driver))
    return Compiled(tuple(objects), tuple(merge(warnings)), tuple(headers.contents), len(missing))


def _job(source: Source, root: Path, machine: str, headers: Headers) -> _Job:
    folders = source.unit.kernel.include_dirs
    paths = headers.reachable(_encode(source.text), root, folders)
    return _Job(
        source,
        compiler_for(source.unit, machine),
        {os.path.relpath(path, root): headers.contents[path] for path in paths},
        [*(os.path.relpath(folder, root) for folder in folders), "."],
    )


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _compile(job: _Job, root: Path) -> _Output:
    unit = job.source.unit
    with tempfile.TemporaryDirectory(prefix="warpbuild-") as scratch:
        # The copy is as deep as the project, so that paths with `..` stay inside it.
        copy = Path(scratch, "files", *root.parts[1:])
        workspace = Workspace(Path(scratch), copy, copy / "wb_unit.cu", job.include_dirs)
        for name, content in {**job.headers, "wb_unit.cu": _encode(job.source.text)}.items():
            path = Path(os.path.normpath(copy / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        for folder in job.include_dirs:
            Path(os.path.normpath(copy / folder)).mkdir(parents=True, exist_ok=True)
        try:
            codes, log = job.compiler.run(workspace)
        except ToolFailure as failure:
            problems = read_log(failure.output.replace(f"{copy}/", ""), unit, root)
            if failure.crashed or not any(problem.severity == "error" for problem in problems):
                problems = failure.within(unit.target.name)
            raise BuildError(problems) from None
    return _Output(codes, log.replace(f"{copy}/", ""))

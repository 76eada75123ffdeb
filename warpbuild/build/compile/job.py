"""One compilation: all that it reads, its cache key, and how it runs in a copy of the project."""

from __future__ import annotations

import os
import zlib
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import Problem
from ...base.process import ToolFailure, scratch_folder
from ...base.text import encode, printable
from ...engine.cache import digest, folder_digest
from ...model.unit import Source
from ...vendors.compiler import Compiler, Workspace

__all__ = ["Failure", "Ingredients", "Job", "Output"]


@dataclass(frozen=True)
class Ingredients:
    """The parts of a key, kept apart so that a miss can be explained."""

    source: str
    headers: dict[str, str]
    include_dirs: list[str]
    flags: list[str]
    compiler: list[str]
    warpbuild: str

    @property
    def key(self) -> str:
        return digest(self)


@dataclass(frozen=True)
class Output:
    codes: list[bytes]
    log: str
    intermediate: bytes = b""  # compressed; for `Compiler.following`
    variables: tuple[str, ...] = ()


@dataclass(frozen=True)
class Failure:
    log: str  # empty if the compiler did not live to say what is wrong
    problems: list[Problem]


@dataclass(frozen=True)
class Job:
    source: Source
    compiler: Compiler
    root: Path  # only its names are used, so it need not exist where the job runs
    headers: dict[str, bytes]  # by their paths from the project's folder
    include_dirs: list[str]
    is_portable: bool  # whether it reads nothing else of the user's

    @property
    def paths(self) -> list[Path]:
        """Of the headers, where they really are."""
        return [Path(os.path.normpath(self.root / name)) for name in self.headers]

    def ingredients(self) -> Ingredients:
        compiler = self.compiler
        return Ingredients(
            source=digest([encode(text) for text in compiler.what_it_compiles(self.source)]),
            headers={printable(name): digest(text) for name, text in self.headers.items()},
            include_dirs=[printable(folder) for folder in self.include_dirs],
            flags=[printable(flag) for flag in compiler.flags],
            compiler=compiler.identity(),
            warpbuild=digest(compiler.own_files(), folder_digest(Path(__file__).parent, "job.py")),
        )

    def run(self) -> Output | Failure:
        with scratch_folder(self.compiler.purpose) as scratch:
            # The copy is as deep as the project, so that paths with `..` stay inside it.
            copy = Path(scratch, "files", *self.root.parts[1:])
            workspace = Workspace(scratch, copy, copy / "wb_unit.cu", self.include_dirs)
            for name, content in {**self.headers, "wb_unit.cu": encode(self.source.text)}.items():
                path = Path(os.path.normpath(copy / name))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            for folder in self.include_dirs:
                Path(os.path.normpath(copy / folder)).mkdir(parents=True, exist_ok=True)
            try:
                codes, log = self.compiler.run(workspace)
            except ToolFailure as failure:
                log = "" if failure.crashed else workspace.with_real_paths(failure.output)
                return Failure(log, failure.within(self.compiler.target.name))
            intermediate = zlib.compress(self.compiler.intermediate(workspace), 1)
            is_code = codes and not (self.compiler.only_reads or self.compiler.for_listing)
            variables = self.compiler.variables(workspace, codes[0]) if is_code else ()
        return Output(codes, workspace.with_real_paths(log), intermediate, tuple(variables))

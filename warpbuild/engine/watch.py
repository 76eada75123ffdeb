"""Lists what a build read, and each place where a new file would have changed it."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from ..compile import Compiled
from ..package import user_files
from ..render import Source
from ..spec import Project
from ..toolchains import find_cuda, find_zig
from .receipt import Watched

__all__ = ["timed_inputs", "watch"]

_PROJECT_FILES = ("targets.yaml", "targets.yml")
_DEFAULT_PATTERNS = ("templates/*",)


def _read_and_looked_for(
    project: Project, sources: Sequence[Source], compiled: Compiled
) -> tuple[set[Path], set[Path]]:
    """The files and folders that the kernels came from, and where else a search looked."""
    read = {*project.inputs, *compiled.headers}
    looked_for = {*compiled.absent_headers}
    for source in sources:
        read.update(source.templates)
        looked_for |= source.looked_for
    for kernel in project.kernels:
        read.update(kernel.include_dirs)
        for name in kernel.includes:
            looked_for |= {Path(os.path.normpath(folder / name)) for folder in kernel.include_dirs}
    return read, looked_for


def watch(project: Project, sources: Sequence[Source], compiled: Compiled) -> Watched | None:
    """Nothing if the result also depends on this machine's GPUs or on its own compilers."""
    from_pip = {*find_cuda().identity, find_zig().version}
    own_compiler = project.keys.toolchain.host != "zig" or not from_pip >= compiled.compilers
    if project.choice.native or own_compiler:
        return None
    root = project.root
    read, looked_for = _read_and_looked_for(project, sources, compiled)
    read.update(user_files(project).values())
    looked_for.update(root / name for name in _PROJECT_FILES)
    for kernel in project.kernels:
        folders = kernel.include_dirs
        # A folder beside the template hides one of that name in the project's folder.
        looked_for |= {kernel.path.parent / os.path.relpath(folder, root) for folder in folders}
    patterns = [
        os.path.join(glob.escape(str(root)), pattern)  # noqa: PTH118 (keeps a final slash)
        for pattern in (*project.keys.kernels, *_DEFAULT_PATTERNS)
    ]
    if project.python_dir:
        read.add(project.python_dir)
        patterns.append(f"{glob.escape(str(project.python_dir))}/**")
    return Watched(tuple(sorted(read)), tuple(sorted(looked_for - read)), tuple(patterns))


def timed_inputs(project: Project, sources: Sequence[Source], compiled: Compiled) -> list[Path]:
    """For a build system that compares times: to it, a new file is a change of its folder."""
    read, looked_for = _read_and_looked_for(project, sources, compiled)
    nearest = {next(filter(os.path.isdir, path.parents)) for path in looked_for}
    # Folders above the project, such as a home folder, change too often.
    folders = nearest - {*project.root.parents}
    return [*read, *(path.parent for path in compiled.headers), project.root, *folders]

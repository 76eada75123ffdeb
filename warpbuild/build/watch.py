"""Lists what a build read, and each place where a new file would have changed it."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from ..engine.receipt import Fact, Watched
from ..model.spec import Project
from ..model.unit import Source
from .compile import Compiled
from .package import user_files

__all__ = ["watch"]

_PROJECT_FILES = ("targets.yaml", "targets.yml")
_DEFAULT_PATTERNS = ("templates/*",)


def watch(
    project: Project, sources: Sequence[Source], compiled: Compiled, facts: list[Fact]
) -> Watched:
    root = project.root
    read = {*project.inputs, *compiled.headers, *user_files(project).values()}
    looked_for = {*compiled.absent_headers, *(root / name for name in _PROJECT_FILES)}
    for source in sources:
        read.update(source.templates)
        looked_for |= source.looked_for
    for kernel in project.kernels:
        looked_for.add(kernel.tuning_file)
        for folder in kernel.include_dirs:
            read.add(folder)
            looked_for |= {
                Path(os.path.normpath(folder / name))
                for name in (*kernel.includes, *kernel.sources)
            }
            # A folder beside the template hides one of that name in the project's folder.
            looked_for.add(kernel.path.parent / os.path.relpath(folder, root))
    patterns = [
        os.path.join(glob.escape(str(root)), pattern)  # noqa: PTH118 (keeps a final slash)
        for pattern in (*project.keys.kernels, *_DEFAULT_PATTERNS)
    ]
    if project.python_dir:
        read.add(project.python_dir)
        patterns.append(f"{glob.escape(str(project.python_dir))}/**")
    return Watched(tuple(sorted(read)), tuple(sorted(looked_for - read)), tuple(patterns), facts)

"""What the compilers of all vendors have in common."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ..base.paths import INCLUDE_DIR, PACKAGE_DIR
from ..base.process import WORKING_FOLDER
from ..base.symbols import writable_symbols
from ..engine.cache import digest, folder_digest
from ..model.targets import VENDORS, Target
from ..model.unit import Source, Unit

__all__ = ["Compiler", "Toolbox", "Workspace", "search_path", "vendor_digest"]

_LANGUAGE_FLAG = re.compile(r"-[DU]\w|--(?:un)?define-macro=|--?std=")

_Tool = TypeVar("_Tool")


@dataclass(frozen=True)
class Workspace:
    """A temporary copy of the project, with the source and the headers that it may read."""

    scratch: Path
    root: Path  # the copy of the project's folder: where the compiler runs
    source: Path
    include_dirs: Sequence[str]  # relative to `root`
    aliases: dict[Path, str] = field(default_factory=dict)

    def alias(self, folder: Path) -> str:
        """A name for a folder of installed headers that is the same on every machine."""
        if folder not in self.aliases:
            name = f"wb_installed{len(self.aliases)}"
            (self.root / name).symlink_to(folder)
            self.aliases[folder] = f"{WORKING_FOLDER}/{name}"
        return self.aliases[folder]

    def with_real_paths(self, log: str) -> str:
        for folder, alias in self.aliases.items():
            log = log.replace(f"{alias}/", f"{folder}/")
        return log.replace(f"{self.root}/", "")


@dataclass(frozen=True)
class Toolbox:
    """One build's tools. Finding the user's own reads many files, so each is found once."""

    machine: str  # the host that the library is for
    _found: dict[tuple[object, str], Any] = field(default_factory=dict)

    def find(self, finder: Callable[[str], _Tool], name: str) -> _Tool:
        if (finder, name) not in self._found:
            self._found[finder, name] = finder(name)
        tool: _Tool = self._found[finder, name]
        return tool


class Compiler(ABC):
    only_reads = False  # true of one that makes no code
    for_listing = False  # its code is then only for `Vendor.listing`
    debug_flags: tuple[str, ...] = ()  # with which code names its source lines

    def __init__(self, unit: Unit, toolbox: Toolbox) -> None:
        self.unit = unit
        self.target = unit.target
        self.toolbox = toolbox
        self.purpose = f"compiling {unit.kernel.name} for {unit.target.name}"

    @property
    def flags(self) -> list[str]:
        names_lines = (self.for_listing or self.unit.kernel.debug) and not self.only_reads
        return [*self.own_flags(), *self.user_flags(), *self.debug_flags * names_lines]

    def user_flags(self) -> Sequence[str]:
        return self.unit.kernel.flags[self.target.vendor]

    def language_flags(self) -> list[str]:
        """Those of the user's flags that every compiler takes, and that change what code says."""
        vendors = dict.fromkeys((self.target.vendor, self.target.real.vendor))
        flags = [flag for vendor in vendors for flag in self.unit.kernel.flags[vendor]]
        return list(filter(_LANGUAGE_FLAG.match, flags))

    def what_it_compiles(self, source: Source) -> list[str]:
        """Units that agree in this, and in flags and headers, share one compilation."""
        return [source.text, self.target.spelling, *["for a listing"] * self.for_listing]

    def own_files(self) -> str:
        """A digest of the parts of warpbuild that can change what it makes."""
        vendor = self.target.vendor
        others = (f"backend_{other}.h" for other in VENDORS if other != vendor)
        headers = folder_digest(INCLUDE_DIR, without=(*others, "survey.h"))
        return digest(vendor_digest(vendor), headers)

    def finish(self, code: bytes) -> bytes:
        """Makes a compilation, which may be shared, this unit's own."""
        return code

    def least_driver(self, target: Target, parts: Sequence[bytes]) -> str:
        """Empty for what no driver loads."""
        return ""

    def variables(self, workspace: Workspace, code: bytes) -> list[str]:
        """After `run`: the symbols of what the code may change in global memory."""
        return writable_symbols(code)

    @property
    def family(self) -> str:
        """Names the targets that can start from the intermediate code of a newer one among them."""
        return ""

    def uses_choosy_library(self, text: bytes) -> bool:
        """Whether it includes an installed library whose code or constants differ by processor."""
        return False

    def intermediate(self, workspace: Workspace) -> bytes:
        """After `run`."""
        return b""

    def following(self, leader: Target, intermediate: bytes, log: str) -> Compiler | None:
        """One that starts from the leader's code. If that is of no use to it, it makes no code."""
        return None

    @abstractmethod
    def own_flags(self) -> list[str]: ...

    @abstractmethod
    def identity(self) -> list[str]:
        """The versions of everything that it runs or reads."""

    @abstractmethod
    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        """A code object for each of the target's outputs, and the compiler's log."""


def search_path(workspace: Workspace, compat: str) -> list[str]:
    own = workspace.alias(INCLUDE_DIR)
    folders = [own, *workspace.include_dirs, f"{own}/compat/common", f"{own}/compat/{compat}"]
    return [f"-I{folder}" for folder in folders]


def vendor_digest(vendor: str) -> str:
    """Of the Python that serves this vendor, for the keys of whatever that makes."""
    folder = PACKAGE_DIR / "vendors"
    return digest(folder_digest(folder, "*.py"), folder_digest(folder / vendor, "*.py"))

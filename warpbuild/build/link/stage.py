"""Compiles the host's C once, for both the library and the Python extension."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ...base.errors import fail
from ...base.paths import INCLUDE_DIR, PACKAGE_DIR, RUNTIME_DIR
from ...model.machines import MACHINES
from ...model.spec import Project
from ...vendors.host import find_host_compiler
from ..host import MODEL_HEADER, PYTHON_SOURCE
from ..pack import Packed
from ..resources import Resources
from .linux import Linux, relocatable_object
from .tools import System, Tool
from .windows import Windows

__all__ = ["Linker"]

_C_FLAGS = ("-std=gnu11", "-ffunction-sections", "-fdata-sections", "-w")
_SIMULATOR_ABI = "wb/sim_abi.h"  # the one device header that the runtime reads

_Files = dict[str, bytes]
_Job = Callable[[], _Files]


class Linker:
    def __init__(
        self,
        project: Project,
        host: Mapping[str, str],
        packed: Sequence[Packed],
        resources: Resources,
    ) -> None:
        compiler, machine = project.keys.toolchain.host, MACHINES[resources.machine]
        simulated = any(target.is_simulator for target in project.targets)
        debug = any(kernel.debug for kernel in project.kernels)
        self._name = project.name
        self._own = None if compiler == "zig" else find_host_compiler(compiler, machine.name)
        self._cache = resources.cache
        self._workers = resources.workers
        self._system: System = (
            Windows(self._name, self._cache)
            if machine.system == "windows"
            else Linux(self._name, machine.processor, self._cache, self._own, debug)
        )
        self._host = {path: text.encode() for path, text in host.items()}
        self._binaries = {item.binary.path: item.binary.data for item in packed if item.binary}
        runtime = [
            path for path in RUNTIME_DIR.glob("*.c") if simulated or path.stem != "simulated"
        ]
        runtime += RUNTIME_DIR.glob("torch/*.c")
        runtime += RUNTIME_DIR.glob("sim/*.c") if simulated else []
        generated = [path for path in host if path.endswith((".c", ".S")) and path != PYTHON_SOURCE]
        compiled = self._all("Compiling host code", self._compilations(runtime, generated))
        self._objects = _contents(compiled)
        simulators = (item.code.object for item in packed if not item.binary)
        self._objects += [part.code for code in simulators for part in code.parts]

    def link(self, relocatable: bool, python: bool) -> tuple[_Files, tuple[str, bytes] | None]:
        """The files of the library, or its one object; and the Python extension, with its name."""
        # A link keeps one core busy, so the binding compiles meanwhile.
        jobs = [self._relocatable_object if relocatable else self._shared_library]
        if python:
            jobs += self._compilations(list(RUNTIME_DIR.glob("python/*.c")), [PYTHON_SOURCE])
        library, *binding = self._all("Linking", jobs)
        return library, self._python_extension(_contents(binding)) if python else None

    def _all(self, title: str, jobs: Sequence[_Job]) -> list[_Files]:
        return self._workers.map(title, lambda job: job(), jobs)

    def _shared_library(self) -> _Files:
        files = self._system.library(self._objects)
        self._check_embedded(*next(iter(files.items())))
        return files

    def _python_extension(self, binding: list[bytes]) -> tuple[str, bytes]:
        extension = self._system.extension(self._objects + binding)
        self._check_embedded(*extension)
        return extension

    def _relocatable_object(self) -> _Files:
        return relocatable_object(self._name, self._objects, self._cache)

    def _check_embedded(self, name: str, linked: bytes) -> None:
        for path, data in self._binaries.items():
            if data not in linked:
                cause = f"linking {name}: the result does not hold {path}"
                raise fail(cause, remedy="Clear the cache.")

    def _compilations(self, runtime: Sequence[Path], generated: Sequence[str]) -> list[_Job]:
        header = f"include/{self._name}.h"
        sources = {}
        for path in sorted(runtime):
            name = str(path.relative_to(PACKAGE_DIR))
            sources[name] = {name: _runtime_files("*.c")[name]}
        for name in generated:
            read = self._binaries if name.endswith(".S") else {header: self._host[header]}
            sources[name] = {name: self._host[name], **read}
        return [functools.partial(self._compile, *source) for source in sources.items()]

    def _compile(self, source: str, files: Mapping[str, bytes]) -> _Files:
        includes = ["-iquote", "include", "-I.", "-Isrc/host", "-Iruntime", "-Idevice"]
        files = {**files, **_runtime_files("*.h"), MODEL_HEADER: self._host[MODEL_HEADER]}
        arguments = [*self._system.compiler, *_C_FLAGS, *includes, "-c", source, "-o", "output"]
        return {
            source: Tool(f"compiling {source}", arguments, files, self._own).run(self._cache)[0]
        }


def _contents(results: Sequence[_Files]) -> list[bytes]:
    return [content for files in results for content in files.values()]


@functools.cache
def _runtime_files(pattern: str) -> dict[str, bytes]:
    paths = {str(path.relative_to(PACKAGE_DIR)): path for path in RUNTIME_DIR.rglob(pattern)}
    paths[f"device/{_SIMULATOR_ABI}"] = INCLUDE_DIR / _SIMULATOR_ABI
    return {name: path.read_bytes() for name, path in sorted(paths.items())}

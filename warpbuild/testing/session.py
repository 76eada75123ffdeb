"""One project in a pytest run: built once, and then offered on each of its targets."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest

from ..base.errors import BuildError
from ..model.spec import Kernel, load_project
from ..model.spec.project import project_file
from ..model.targets import parse_target
from . import gpu
from .checked_build import build_for_testing, targets_for_gpu
from .configurations import Configurations
from .hints import written_tensors
from .library import Library, load_library

__all__ = ["ProjectSession", "SelectedTarget", "find_project"]


class SelectedTarget(NamedTuple):
    name: str
    warp_size: int


def find_project(test_file: Path) -> Path:
    for folder in test_file.parents:
        try:
            if project_file(folder).is_file():
                return folder
        except BuildError:  # it has both spellings, which loading the project reports
            return folder
    pytest.fail(f"no folder above {test_file} has a targets.yaml", pytrace=False)


class ProjectSession:
    def __init__(self, root: Path) -> None:
        error = None
        try:
            self._project = load_project(root)
            simulators = Configurations(self._project, None).distinct_simulators()
            found = gpu.find_gpu_if_any()
            gpus = targets_for_gpu(self._project, found.architecture) if found else []
        except BuildError as raised:
            error = str(raised)
        if error:  # out here, so that pytest shows no chain of tracebacks
            pytest.fail(error, pytrace=False)
        self._gpu = found if gpus else None
        self._gpu_targets = [target.name for target in gpus]
        self.target_names = [*simulators, *self._gpu_targets]

    @functools.cached_property
    def _build(self) -> Library | str:
        out = self._project.root / "build" / "pytest"
        try:
            architecture = self._gpu.architecture if self._gpu else None
            build_for_testing(self._project, out, None, architecture, repeat=True)
            return load_library(out)
        except BuildError as error:
            return str(error)

    def _built(self) -> Library:
        if isinstance(self._build, str):
            pytest.fail(self._build, pytrace=False)
        return self._build

    def target(self, name: str) -> SelectedTarget:
        return SelectedTarget(name, parse_target(name).warp_size)

    @contextmanager
    def kernels(self, target: SelectedTarget) -> Iterator[Any]:
        library = self._built()
        package, codes = library.package, library.manifest.code_objects
        if target.name not in (*package.targets, *self._gpu_targets):
            pytest.skip(f"no kernel has code that {target.name} can run")
        device = self._gpu if target.name in self._gpu_targets else None
        functions: dict[str, Any] = {}
        for kernel in self._project.kernels:
            if device:
                functions[kernel.name] = functools.partial(_call_on_gpu, device, kernel, package)
            elif not any(
                (code.kernel, code.target) == (kernel.name, target.name) for code in codes
            ):
                functions[kernel.name] = functools.partial(_skip, kernel, target)
        with package.use((device and device.target) or target.name):
            yield _Kernels(package, functions)


class _Kernels:
    def __init__(self, package: Any, functions: dict[str, Any]) -> None:
        self._package = package
        vars(self).update(functions)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._package, name)


def _skip(kernel: Kernel, target: SelectedTarget, /, *args: Any, **named: Any) -> None:
    pytest.skip(f"{kernel.name} has no code that {target.name} can run")


def _call_on_gpu(device: gpu.Gpu, kernel: Kernel, package: Any, /, *args: Any, **named: Any) -> Any:
    __tracebackhide__ = True

    def items(value: Any) -> Sequence[Any]:
        return value if isinstance(value, list | tuple) else [value]

    def on_gpu(value: Any) -> Any:
        is_list = isinstance(value, list | tuple)
        return list(map(on_gpu, value)) if is_list else tensors.get(id(value), value)

    values = (item for value in (*args, *named.values()) for item in items(value))
    arrays = {id(value): value for value in values if isinstance(value, np.ndarray)}
    tensors = {key: device.tensor(array) for key, array in arrays.items()}
    results = getattr(package, kernel.name)(
        *map(on_gpu, args), **{name: on_gpu(value) for name, value in named.items()}
    )
    passed = dict(zip((argument.name for argument in kernel.inputs), args, strict=False)) | named
    for item in (item for name in written_tensors(kernel) for item in items(passed.get(name))):
        if (key := id(item)) in arrays:
            arrays[key][...] = device.array(tensors[key])
    originals = {id(tensor): arrays[key] for key, tensor in tensors.items()}

    def on_host(result: Any) -> Any:
        if isinstance(result, tuple):
            return tuple(map(on_host, result))
        if result is None or id(result) in originals:
            return originals.get(id(result))
        return device.array(result)

    return on_host(results)

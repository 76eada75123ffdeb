"""Reads <kernel>.test.py, in which a kernel's author says what its template cannot."""

from __future__ import annotations

import inspect
import runpy
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import BuildError, Location, fail, suggest, unknown
from ..base.text import decode
from ..model.spec import Kernel
from .gaps import check_gap_name

__all__ = ["Hints", "read_hints", "written_tensors"]

_MARKS = ("depends_on_width", "depends_on_order", "partly_written")
_NAMES = ("values", "inputs", "reference", "tolerance", *_MARKS, "accepted_gaps", "shapes")


@dataclass(frozen=True)
class Hints:
    path: Path  # which need not exist
    values: Mapping[str, Sequence[int | float]] = field(default_factory=dict)
    inputs: Callable[..., Any] | None = None
    reference: Callable[..., Any] | None = None
    tolerance: float | None = None
    depends_on_width: Sequence[str] = ()
    depends_on_order: Sequence[str] = ()
    partly_written: Sequence[str] = ()
    accepted_gaps: Sequence[str] = ()
    shapes: Sequence[Mapping[str, object]] = ()  # for `warpbuild bench` and `tune`

    def definition(self, name: str) -> Location:
        return _definition(self.path, name)

    def refers_to(self, scalar: str) -> bool:
        """Whether the reference knows this scalar, and so holds for more than its default."""
        return bool(self.reference and scalar in inspect.signature(self.reference).parameters)

    def call(self, function: Callable[..., Any], known: Mapping[str, object]) -> Any:
        """Passes what the function's parameters name."""
        parameters = inspect.signature(function).parameters
        for name, parameter in parameters.items():
            if name not in known and parameter.default is parameter.empty:
                raise unknown("parameter", name, list(known), self.at(function))
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)  # empty inputs invite 0 / 0
                return function(**{name: known[name] for name in parameters if name in known})
        except (Exception, SystemExit) as error:  # it is the user's code
            raise _raised(error, self.path) from None

    def at(self, function: Callable[..., Any]) -> Location:
        code = getattr(function, "__code__", None)
        own = code is not None and code.co_filename == str(self.path)
        return Location(self.path, code.co_firstlineno if code and own else 0)


def written_tensors(kernel: Kernel) -> list[str]:
    return [tensor.name for tensor in kernel.tensors if tensor.role in ("out", "inout")]


def read_hints(kernel: Kernel) -> Hints:
    path = kernel.path.with_name(f"{kernel.name}.test.py")
    if not path.is_file():
        return Hints(path)
    try:
        defined = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise _raised(error, path) from None
    _refuse_misspellings(defined, path)
    given = {name: defined[name] for name in _NAMES if name in defined}
    for name, value in given.items():
        _check(kernel, name, value, _definition(path, name))
    return Hints(path, **given)


def _raised(error: BaseException, path: Path) -> BuildError:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    line = lines[-1] if lines else getattr(error, "lineno", 0)
    cause = error.msg if isinstance(error, SyntaxError) else error
    return fail(f"{type(error).__name__}: {cause}", Location(path, line or 0), "Fix the test file.")


def _definition(path: Path, name: str) -> Location:
    lines = decode(path.read_bytes()).split("\n")
    starts = (f"{name} ", f"{name}=", f"{name}:", f"def {name}(")
    return Location(
        path, next((n for n, line in enumerate(lines, 1) if line.startswith(starts)), 0)
    )


def _refuse_misspellings(names: Iterable[str], path: Path) -> None:
    """A misspelt `reference` would silently check nothing. This also keeps room for new names."""
    for name in names:
        at = _definition(path, name)
        if name not in _NAMES and not name.startswith("_") and at.line:
            remedy = suggest(name, _NAMES) or f"Use one of: {', '.join(_NAMES)}."
            raise fail(f"unknown name '{name}'", at, f"{remedy} Start your own names with '_'.")


def _check(kernel: Kernel, name: str, value: Any, at: Location) -> None:
    def expect(holds: bool, what: str) -> None:
        if not holds:
            raise fail(f"`{name}` is {value!r}", at, f"Make it {what}.")

    names = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    if name in ("inputs", "reference"):
        expect(callable(value), "a function")
    elif name == "tolerance":
        expect(isinstance(value, int | float) and value >= 0, "a number, such as 1e-3")
    elif name == "accepted_gaps":
        expect(names, 'a list of gaps, such as ["target sm_90", "output y"]')
        for gap in value:
            check_gap_name(gap, kernel, at)
    elif name == "shapes":
        is_list = isinstance(value, list | tuple) and all(isinstance(one, dict) for one in value)
        expect(is_list, 'a list of dicts, such as [{"rows": 8, "cols": 4096}]')
    elif name in _MARKS:
        expect(names, 'a list of outputs, such as ["y"]')
        for output in value:
            if output not in written_tensors(kernel):
                raise unknown("output", output, written_tensors(kernel), at)
    else:
        example = 'a dict of lists of numbers, such as {"n": [1, 8]}'
        expect(isinstance(value, dict), example)
        floats = [scalar.name for scalar in kernel.scalars if scalar.host_dtype.is_float]
        known = [*kernel.dimensions, *(scalar.name for scalar in kernel.scalars)]
        for key, choices in value.items():
            if key not in known:
                raise unknown("dimension or scalar", str(key), known, at)
            kinds = (int, float) if key in floats else (int,)
            expect(isinstance(choices, list | tuple | range) and len(choices) > 0, example)
            expect(all(isinstance(choice, kinds) for choice in choices), example)

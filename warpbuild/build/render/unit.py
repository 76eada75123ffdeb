"""Assembles a unit's source: the device header, the user's headers, and a namespace per variant."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ...base.ctext import c_string
from ...base.errors import BuildError, Location, Problem, fail, location_of, suggest
from ...base.paths import INCLUDE_DIR
from ...model import limits
from ...model.dtypes import DType
from ...model.expr import Expression, Needs, Value, device_number, evaluate
from ...model.spec import Case, Kernel, Parameter
from ...model.unit import SOURCES_END, SOURCES_START, Entry, Source, Unit, Variant, parameters
from .body import Body
from .lines import Line, with_directives

__all__ = ["render"]

_INCLUDE = re.compile(r"\s*#\s*include\b")
_UNQUOTABLE = r'["\n\\]'
_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)")


def render(units: Iterable[Unit], root: Path) -> list[Source]:
    """Paths in the sources are relative to `root`, the project's folder."""
    bodies: dict[str, Body] = {}
    sources: list[Source] = []
    problems: list[Problem] = []
    for unit in units:
        if unit.kernel.name not in bodies:
            bodies[unit.kernel.name] = Body(unit.kernel)
        if bodies[unit.kernel.name].budget.exceeded:
            continue  # each further target would take as long to fail
        try:
            sources.append(_Writer(unit, bodies[unit.kernel.name], root).source())
        except BuildError as error:
            problems += error.problems
    if problems:
        raise BuildError(problems)
    return sources


def _literal(value: Value) -> str:
    if isinstance(value, DType):
        return value.device_type
    if isinstance(value, str):
        return c_string(value)
    return f"({text})" if (text := device_number(value)).startswith("-") else text


def _type_name(dtype: Expression, namespace: str = "") -> str:
    symbol = dtype.root.symbol
    return namespace + symbol.name if symbol else _literal(dtype.root.value)


def _body_type(parameter: Parameter, namespace: str = "") -> str:
    return parameter.type.format(parameter.dtype and _type_name(parameter.dtype, namespace))


def _entry_type(parameter: Parameter, namespace: str) -> str:
    passed_as = parameter.passed_as
    return f"{passed_as.device_type} " if passed_as else _body_type(parameter, namespace)


def _body_name(entry: Entry) -> str:
    return f"wb_step_{entry.step.name}" if entry.step.name else "wb_body"


def _header_path(kernel: Kernel, name: str, root: Path) -> str:
    if re.fullmatch(r"<[\w./+-]+>", name):
        return name
    for folder in kernel.include_dirs:
        if (folder / name).is_file() and not re.search(_UNQUOTABLE, name):
            # C has no escapes here. By its bare name, the search path finds the same file.
            path = os.path.relpath(folder / name, root)
            return f'"{name if re.search(_UNQUOTABLE, path) else path}"'
    if any((folder / name).is_file() for folder in (INCLUDE_DIR, *INCLUDE_DIR.glob("compat/*"))):
        return f"<{name}>"
    nearby = [path.name for folder in kernel.include_dirs for path in folder.glob("*.*h*")]
    remedy = suggest(name, nearby) or "Put it beside the template, or add to `include_dirs`."
    if len(names := re.findall(r"[^\s,]+\.\w+", name)) > 1:
        remedy = f"Put a list in brackets: [{', '.join(names)}]."
    raise fail(f"cannot find the header '{name}'", name, remedy)


class _Writer:
    def __init__(self, unit: Unit, body: Body, root: Path) -> None:
        self.unit = unit
        self.body = body
        self.root = root
        self.path = f"src/device/{unit.kernel.name}/{unit.target.file_stem}.cu"
        self.constant_numbers = {pair: n for n, pair in enumerate(unit.cpp_constants)}
        self.shared_defines = self._defines_of_every_variant()

    def _defines_of_every_variant(self) -> dict[str, Value]:
        """These come before the user's headers, which can then use them."""
        cases, first = self.unit.kernel.cases, self.unit.variants[0]
        return {
            name: first.defines[name]
            for name, value in first.case.defines.items()
            if not value.needs & ~Needs.TARGET
            and all(
                name in case.defines and case.defines[name].text == value.text for case in cases
            )
        }

    def source(self) -> Source:
        self.body.budget.reset()
        lines = list(self.preamble())
        lengths = []
        for index, variant in enumerate(self.unit.variants):
            try:
                own = self.variant(f"wb_v{index}", variant, len(lines))
            except BuildError as error:
                raise BuildError(error.within(self.unit.target.name, variant.label)) from None
            lines += own
            lengths.append(sum(len(line) + 1 for line in own))
        text, body = "\n".join(lines) + "\n", self.body
        files, looked_for = tuple(body.files), frozenset(body.looked_for)
        return Source(self.unit, self.path, text, tuple(lengths), files, looked_for)

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def preamble(self) -> Iterator[str]:
        kernel, target = self.unit.kernel, self.unit.target
        yield f"// {kernel.name} for {target.name}, rendered by warpbuild. Edit the template."
        yield f"#line 3 {c_string(self.path)}"
        yield f"#define WB_{target.vendor.upper()} 1"
        yield f"#define WB_HARDWARE_WARP_SIZE {target.warp_size}"
        yield f"#define WB_WARP_SIZE {self.unit.warp_size}"
        if self.unit.joins_items:
            yield f"#define WB_ITEM_TABLE_WORDS {limits.ITEM_TABLE_WORDS}"
        yield "#include <wb/device.h>"
        yield from _defines(self.shared_defines)
        yield from self.includes(kernel.includes)
        if kernel.sources:
            yield from (SOURCES_START, *self.includes(kernel.sources), SOURCES_END)

    def includes(self, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            if at := location_of(name):
                yield f"#line {at.line} {c_string(self.relative(at.path))}"
            yield f"#include {_header_path(self.unit.kernel, name, self.root)}"

    def variant(self, namespace: str, variant: Variant, lines_above: int) -> list[str]:
        params = parameters(self.unit.kernel, variant.case)
        declared = ", ".join(f"{_body_type(param)}{param.name}" for param in params)
        if self.unit.kernel.debug and self.unit.target.is_simulator:
            # A debugger cannot read threadIdx, which is a call.
            declared += ", uint3 wb_thread = threadIdx, uint3 wb_block = blockIdx"
        signatures = {
            entry.step.name: f"WB_BODY void {_body_name(entry)}({declared})"
            for entry in variant.entries
        }
        body = self.body.render(variant.values, signatures)
        own = {name: v for name, v in variant.defines.items() if name not in self.shared_defines}
        # It shows the variant in a compiler's message, but hides the file from a debugger.
        suffix = f" ({variant.label})" if variant.label and not self.unit.kernel.debug else ""
        names = [self.relative(path) + suffix for path in self.body.files]

        lines = ["", f"#line {lines_above + 3} {c_string(self.path)}"]
        lines += [f"namespace {namespace} {{" + (f"  // {variant.label}" if variant.label else "")]
        lines += [*self.declarations(variant), *_defines(own), *with_directives(body, names)]
        lines += self.cpp_values(variant)
        lines += [f"#undef {name}" for name in dict.fromkeys([*own, *self.macros(body)])]
        # An unclosed brace shows below the body: keep such errors on the template's last line.
        last = f"#line {max(line.number for line in body if not line.file)} {c_string(names[0])}"
        lines += [last, "}"]
        for entry in variant.entries:
            lines += [last, *self.entry(namespace, entry, variant.case)]
        for name in variant.case.cpp_constants:
            number = self.constant_numbers[variant.symbol, name]
            stated = f"wb_constant<{number}, {namespace}::wb_{name}_value>"
            lines += [last, f"template __device__ char {stated};"]
        return lines

    def cpp_values(self, variant: Variant) -> Iterator[str]:
        for name, text in variant.case.cpp_constants.items():
            if at := location_of(text):
                yield f"#line {at.line} {c_string(self.relative(at.path))}"
            yield f"constexpr long long wb_{name}_value{{{' '.join(text.split())}}};"

    def declarations(self, variant: Variant) -> Iterator[str]:
        for name, value in variant.values.items():
            if isinstance(value, DType):
                yield f"using {name} = {value.device_type};"
        for name in filter(variant.values.__contains__, self.unit.kernel.dimensions):
            yield f"constexpr int64_t {name} = {_literal(variant.values[name])};"
        for scalar in self.unit.kernel.scalars:
            if scalar.name in variant.values:
                dtype = evaluate(scalar.dtype.root, lambda symbol: variant.values[symbol.name])
                value = variant.values[scalar.name]
                yield f"constexpr {_literal(dtype)} {scalar.name} = {_literal(value)};"

    def macros(self, body: Sequence[Line]) -> Iterator[str]:
        """The macros that the body defines, which the next variant will define again."""
        for line in body:
            if line.starts_in_code and _INCLUDE.match(line.text):
                raise fail(
                    "the body cannot #include: it is compiled once per variant, in a namespace",
                    Location(self.body.files[line.file], line.number),
                    "List the header under `includes`, at the top of the template.",
                )
            match = _DEFINE.match(line.text)
            if match and line.starts_in_code and match[1] not in self.shared_defines:
                yield match[1]

    def entry(self, namespace: str, entry: Entry, case: Case) -> list[str]:
        scope, simulated = f"{namespace}::", self.unit.target.is_simulator
        params = parameters(self.unit.kernel, case)
        looked_up = [param for param in params if param.is_per_item and self.unit.joins_items]
        values = []
        for index, param in enumerate(params):
            value = param.name
            if param in looked_up:
                held_as = _body_type(param, scope).removesuffix("__restrict__ ").strip()
                value = f"({held_as})wb_item.words[{looked_up.index(param)}]"
            if simulated:
                held_as = _entry_type(param, scope).removesuffix("__restrict__ ")
                value = f"*({held_as}*)wb_params[{index}]"
            if _entry_type(param, scope) != _body_type(param, scope):
                value = f"{_body_type(param, scope).strip()}({value})"
            values.append(value)
        passed = self.unit.entry_parameters(case)
        declared = ", ".join(f"{_entry_type(param, scope)}{param.name}" for param in passed)
        head = f"WB_ENTRY({entry.max_threads}, {entry.min_blocks})"
        statements = [f"{scope}{_body_name(entry)}({', '.join(values)});"]
        if looked_up:
            statements.insert(0, f"wb::detail::item<{len(looked_up)}> wb_item(wb_items);")
        if entry.block:
            statements.insert(
                0, f"wb::detail::assume_block_size({', '.join(map(str, entry.block))});"
            )
        if not simulated and (entry.step.repeat or entry.step is not case.steps[0]):
            statements.insert(0, "if (!wb::detail::wait_for_earlier_steps()) return;")
        signature = f"void {entry.symbol}({'void **wb_params' if simulated else declared})"
        return [f"{head} {signature} {{", *(f"  {statement}" for statement in statements), "}"]


def _defines(defines: Mapping[str, Value]) -> list[str]:
    lines = []
    for name, value in defines.items():
        try:
            lines.append(f"#define {name} {_literal(value)}")
        except BuildError as error:
            raise fail(error.problems[0].cause, name, error.problems[0].remedy) from None
    return lines

"""Reads one case of a template: its own keys over the header's."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from ...base.errors import Text, fail, suggest, unknown
from .. import limits
from ..dtypes import DTYPES, DType
from ..expr import Expression, Kind, Needs, Symbol, Value, read_number
from .arguments import Argument, Scalar, Tensor, Word
from .declarations import Declaration, parse_default
from .keys import CaseKeys, HeaderKeys, LaunchKeys, StepKeys, as_list
from .names import Names, check_word
from .scope import Scope, check_needs
from .types import Axis, Case, Step

__all__ = ["CaseReader"]

_SCALAR_KINDS = {"float": Kind.FLOAT, "int": Kind.INT, "bool": Kind.BOOL}


class CaseReader:
    def __init__(
        self, name: str, own: CaseKeys, header: HeaderKeys, declarations: Sequence[Declaration]
    ) -> None:
        self.name = name
        self.own = own
        self.header = header
        self.declarations = {declaration.name: declaration for declaration in declarations}
        self.constants = header.constants | own.constants
        self.cpp_constants = header.cpp_constants | own.cpp_constants
        self.lets = header.let | own.let
        self.names = Names()
        self.scope = Scope()
        self.axes = {
            name: _read_axis(name, values)
            for name, values in (header.variants | own.variants).items()
        }
        self.tunables = [_read_axis(*item) for item in (header.tunable | own.tunable).items()]
        given = [d for d in declarations if d.role in ("in", "inout")]
        self.dimension_axes = [
            name
            for name in self.axes
            if name not in self.declarations and any(name in d.shape for d in given)
        ]
        self.choices = self._find_choices()
        self._declare_axes_and_values()
        self.arguments: dict[str, Argument] = {}
        self.dimensions: list[str] = []
        self._declare_arguments()

    def _find_choices(self) -> list[str]:
        """Axes that name a scalar or a dimension, or the dtype of what is passed."""
        passed = [d.dtype for d in self.declarations.values() if d.role not in ("", "scratch")]
        named = {*passed, *self.declarations, *self.dimension_axes}
        return [name for name in self.axes if name in named]

    def _declare_axes_and_values(self) -> None:
        for axis in self.axes.values():
            if axis.name in self.dimension_axes:
                if axis.kind is not Kind.INT:
                    cause = f"the axis '{axis.name}' is a dimension, so its values must be integers"
                    raise fail(cause, axis.name, "List sizes, or rename one of them.")
            elif axis.name not in self.declarations:
                self.names.declare(axis.name, "an axis")
                needs = Needs.CHOICE if axis.name in self.choices else Needs.VARIANT
                self.scope.add(Symbol(axis.name, "axis", axis.kind, needs))
        for name, text in self.constants.items():
            self.names.declare(name, "a constant")
            self.scope.add_constant(name, text, self._case_needs(name, "constants"))
        for name, text in self.cpp_constants.items():
            if not text.strip():
                raise fail(f"'{name}' has no value", name, "Give it an expression of C++.")
            self.names.declare(name, "a C++ constant")
            self.scope.add(Symbol(name, "constant", Kind.INT, Needs.VARIANT | Needs.CODE))
        _check_count(list(self.lets), "`let` values")
        for name, text in self.lets.items():
            self.names.declare(name, "a `let` value")
            self.scope.add_let(name, text, self._case_needs(name, "let"))
        for tunable in self.tunables:
            if tunable.name not in (known := [*self.constants, *self.lets]):
                remedy = "Define it under `constants` or `let`, with the value to use when untuned."
                cause = f"'{tunable.name}' is tunable, but is no constant or `let` value"
                raise fail(cause, tunable.name, suggest(tunable.name, known) or remedy)
            self.scope.make_tunable(tunable)

    def _case_needs(self, name: str, key: str) -> Needs:
        """A value that any case sets is not known until the case is."""
        cases = self.header.cases.values()
        is_set = any(name in getattr(case, key) or name in case.tunable for case in cases)
        return Needs.VARIANT if is_set else Needs.NOTHING

    def _declare_arguments(self) -> None:
        _check_count(list(self.declarations), "arguments")
        for name in self.declarations:
            self.names.declare(name, "an argument")
        tensors = [declared for declared in self.declarations.values() if declared.role]
        for declared in tensors:
            self._declare_tensor(declared)
        for declared in self.declarations.values():
            if not declared.role:
                is_word = declared.dtype == "word" and "word" not in (*self.axes, *self.constants)
                self.arguments[declared.name] = (self._word if is_word else self._scalar)(declared)
        for declared in tensors:
            self.arguments[declared.name] = self._tensor(declared)
        self.arguments = {name: self.arguments[name] for name in self.declarations}

    def _declare_tensor(self, declared: Declaration) -> None:
        name = declared.name
        strides = len(declared.shape) if "strided" in declared.modifiers else 0
        if name in self.axes:
            raise fail(f"'{name}' names both a tensor and an axis", name, "Rename one of them.")
        if strides:
            self.names.declare(Text(f"{name}_stride", name), f"the strides of '{name}'")
        if declared.default:
            self.names.declare(Text(f"{name}_given", name), f"the C flag for '{name}'")
        if declared.role == "scratch":
            self.scope.hide(name, "is scratch, which is placed after the rules have run")
            return
        optional = declared.default is not None
        self.scope.add(
            Symbol(name, "tensor", Kind.TENSOR, Needs.CALL, strides=strides, optional=optional)
        )
        taken = {*self.declarations, *self.axes, *self.constants, *self.lets, "warp_size"}
        taken = taken.union(self.cpp_constants).difference(self.dimension_axes)
        for entry in declared.shape:
            if entry.isidentifier() and entry not in taken and entry not in self.dimensions:
                self.names.declare(entry, "a dimension")
                self.dimensions.append(entry)
                needs = Needs.CHOICE if entry in self.dimension_axes else Needs.CALL
                self.scope.add(Symbol(entry, "dimension", Kind.INT, needs))

    def _dtype(self, declared: Declaration) -> Expression:
        if declared.dtype not in (*DTYPES, *self.axes, *self.constants):
            dtype_axes = [axis.name for axis in self.axes.values() if axis.kind is Kind.DTYPE]
            raise _unknown_dtype(declared.dtype, dtype_axes)
        dtype = self.scope.expression(declared.dtype, f"'{declared.dtype}'", (Kind.DTYPE,))
        if declared.role != "scratch":
            remedy = "Derive it from the dtype axes of tensors alone."
            check_needs(dtype, Needs.CHOICE, f"the dtype of '{declared.name}'", remedy)
        return dtype

    def _scalar(self, declared: Declaration) -> Scalar:
        name, dtype = declared.name, self._dtype(declared)
        host = _host_dtype(declared, self._possible_dtypes(dtype))
        kind, needs = _SCALAR_KINDS[host.python_type], Needs.CALL
        if axis := self.axes.get(name):
            _check_scalar_axis(axis, host, kind)
            needs = Needs.CHOICE
        self.scope.add(Symbol(name, "scalar", kind, needs, dtype=host))
        default = None if declared.default is None else parse_default(declared.default, host)
        return Scalar(name, declared.text, dtype, host, default)

    def _word(self, declared: Declaration) -> Word:
        name, axis = declared.name, self.axes.get(declared.name)
        if not axis or axis.kind is not Kind.TEXT:
            remedy = f"List them under `variants`, for every case, as in `{name}: [relu, gelu]`."
            raise fail(f"no axis has the words that '{name}' chooses from", declared.text, remedy)
        self.scope.add(Symbol(name, "axis", Kind.TEXT, Needs.VARIANT))
        return Word(name, declared.text, declared.default)

    def _possible_dtypes(self, dtype: Expression) -> set[DType]:
        found, nodes = set(), [dtype.root]
        while nodes:
            node = nodes.pop()
            if node.op == "if":
                nodes += node.operands[1:]
            elif node.symbol and node.symbol.definition:
                nodes.append(node.symbol.definition.root)
            else:
                values = self.axes[node.symbol.name].values if node.symbol else (node.value,)
                found |= {value for value in values if isinstance(value, DType)}
        return found

    def _tensor(self, declared: Declaration) -> Tensor:
        what = f"the shape of '{declared.name}'"
        shape = tuple(self.scope.expression(entry, what) for entry in declared.shape)
        if declared.role != "scratch":
            remedy = "Only the shape of `scratch` may. Others follow from the arguments alone."
            for entry in shape:
                check_needs(entry, Needs.ARGUMENTS, what, remedy)
                _check_ignores_memory(entry, what)
        if declared.star is not None and declared.shape[declared.star] not in self.dimensions:
            cause = f"'{declared.shape[declared.star]}' is not a dimension, so it takes no *"
            raise fail(cause, declared.text, "Remove the *, or use a new name.")
        traits = {name: name in declared.modifiers for name in ("strided", "zeroed", "restrict")}
        traits["is_list"] = "list" in declared.modifiers
        traits["optional"] = declared.default is not None
        name, dtype = declared.name, self._dtype(declared)
        return Tensor(name, declared.text, dtype, declared.role, shape, declared.star, **traits)

    def read(self, project_defines: Mapping[str, str]) -> Case:
        scope, header, own = self.scope, self.header, self.own
        for name in self.constants:
            scope.resolve(name)
        defines = {**project_defines, **header.defines, **own.defines}
        values = (*self.axes, *self.constants)
        types = [name for name in values if scope.resolve(name).kind is Kind.DTYPE]
        seen_by_cpp = {*self.declarations, *self.dimensions, *self.lets, *types}
        for name in defines:
            check_word(name, "a macro")
            if name in seen_by_cpp:
                cause = f"the macro '{name}' would replace a name that C++ already sees"
                raise fail(cause, name, "Remove the macro, or rename one of them.")
        return Case(
            name=self.name,
            tensors=tuple(a for a in self.arguments.values() if isinstance(a, Tensor)),
            axes=tuple(self.axes.values()),
            constants=tuple(scope.constants.values()),
            tunables=tuple(self.tunables),
            cpp_constants=self.cpp_constants,
            defines={
                name: scope.at_build_time(text or "1", f"the macro '{name}'", ())
                for name, text in defines.items()
            },
            build_if=tuple(
                scope.at_build_time(text, "`build_if`") for text in self._conditions("build_if")
            ),
            lets={name: scope.expression(name, "a `let` value") for name in self.lets},
            run_if=self._rules(self._conditions("run_if"), "`run_if`"),
            require=self._rules(self._conditions("require"), "`require`"),
            steps=self._steps(),
        )

    def _conditions(self, key: str) -> list[str]:
        lists: list[list[str]] = [getattr(keys, key) for keys in (self.header, self.own)]
        for text in (text for texts in lists for text in texts[1:]):
            if re.match(r"[0-9]{3}\b(?!\s*[-+*/%<>=!&.])", text):  # as in [n < 65,536]
                remedy = "YAML reads a comma in a number as a separator. Remove it."
                raise fail(f"'{text}' is a condition of its own here", text, remedy)
        return [*lists[0], *lists[1]]

    def _rules(self, texts: Sequence[str], what: str) -> tuple[Expression, ...]:
        return tuple(self.scope.expression(text, what) for text in texts)

    def _steps(self) -> tuple[Step, ...]:
        for keys in (self.header, self.own):
            if keys.launch and keys.steps:
                raise fail("`steps` replaces `launch`", next(iter(keys.steps)), "Keep one of them.")
        if steps := self.own.steps or (None if self.own.launch else self.header.steps):
            _check_count(list(steps), "steps")
            for name in steps:
                check_word(name, "a step")
            if repeat := next((keys.repeat for keys in steps.values() if keys.repeat), None):
                self.names.declare(Text("repetition", repeat), "the counter of `repeat`")
            return tuple(self._step(name, keys) for name, keys in steps.items())
        launch = (self.own.launch or LaunchKeys()).over(self.header.launch)
        return (self._step(Text("", self.name), StepKeys(**msgspec.structs.asdict(launch))),)

    def _step(self, name: str, keys: StepKeys) -> Step:
        def extent(key: str) -> tuple[Expression, ...]:
            texts = as_list(getattr(keys, key))
            if not 1 <= len(texts) <= 3:
                given = [*texts, *as_list(keys.grid), *as_list(keys.block), name]
                owner = f"the step '{name}'" if name else "`launch`"
                cause = f"`{key}` has {len(texts)} entries" if texts else f"{owner} has no `{key}`"
                remedy = f"Give `{key}` one expression, or a list of up to three."
                raise fail(cause, given[0], remedy)
            return self._rules(texts, f"`{key}`")

        scope = self.scope
        return Step(
            name,
            extent("grid"),
            extent("block"),
            scope.expression(keys.shared, "`shared`") if keys.shared else None,
            scope.at_build_time(keys.max_threads, "`max_threads`") if keys.max_threads else None,
            scope.at_build_time(keys.min_blocks, "`min_blocks`") if keys.min_blocks else None,
            scope.expression(keys.condition, "`if`") if keys.condition is not None else None,
            scope.expression(keys.repeat, "`repeat`") if keys.repeat else None,
        )


def _check_ignores_memory(entry: Expression, what: str) -> None:
    """An output's shape is also computed for tensors that have no memory, under torch.compile."""
    definitions = (symbol.definition for symbol in entry.dependencies().values())
    nodes = [rule.root for rule in (entry, *definitions) if rule]
    while nodes:
        node = nodes.pop()
        if node.op in ("aligned", "stride"):
            remedy = "Only the shape of `scratch` may."
            raise fail(f"{what} cannot depend on a tensor's address or strides", entry.text, remedy)
        nodes += node.operands


def _check_count(names: Sequence[str], what: str) -> None:
    if len(names) > limits.ITEMS:
        raise fail(f"more than {limits.ITEMS} {what}", names[limits.ITEMS], "Split the kernel.")


def _unknown_dtype(name: str, axes: Sequence[str] = ()) -> Exception:
    habits = {"float": "f32", "double": "f64", "half": "f16", "int": "i32", "long": "i64"}
    habits |= {"f8e4m3fn": "f8e4m3", **{one.framework_name: one.name for one in DTYPES.values()}}
    short = habits.get(name) or re.sub(r"(bf|f|i|u)[a-z]+(\d+)(?:_t)?$", r"\1\2", name)
    if short in DTYPES:
        return fail(f"unknown dtype '{name}'", name, f"Did you mean '{short}'?")
    return unknown("dtype", name, [*DTYPES, *axes])


def _axis_value(text: str) -> tuple[Kind, Value]:
    if text in DTYPES:
        return Kind.DTYPE, DTYPES[text]
    if text.lower() in ("true", "false"):
        return Kind.BOOL, text.lower() == "true"
    if re.match(r"[+-]?0+[1-9]", text):
        remedy = "Remove the leading zero. For octal, write 0o."
        raise fail(f"'{text}' may be decimal or octal", text, remedy)
    with suppress(ValueError):
        number = read_number(re.sub("^[+-]", "", text))
        if isinstance(number, int) and number < 1 << 63:
            return Kind.INT, -number if text.startswith("-") else number
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        remedy = "List integers, dtypes, true and false, or words. Compute others as `constants`."
        raise fail(f"'{text}' cannot be the value of an axis", text, remedy)
    return Kind.TEXT, str(text)


def _read_axis(name: str, texts: Sequence[str]) -> Axis:
    if not texts:
        raise fail(f"the axis '{name}' has no values", name, "List at least one.")
    typed = [_axis_value(text) for text in texts]
    kinds = [kind for kind, _ in typed]
    for index, (text, kind) in enumerate(zip(texts, kinds, strict=True)):
        if kind is Kind.TEXT and Kind.DTYPE in kinds:
            raise _unknown_dtype(text)
        if kind is not kinds[0] and {kind, kinds[0]} != {Kind.TEXT, Kind.DTYPE}:
            cause = f"the axis '{name}' mixes {kinds[0].value} with {kind.value}"
            raise fail(cause, text, "Give all of its values one kind.")
        if typed[index] in typed[:index]:
            raise fail(f"the axis '{name}' lists {text} twice", text, "Keep one.")
    return Axis(name, kinds[0], tuple(value for _, value in typed))


def _host_dtype(declared: Declaration, possible: set[DType]) -> DType:
    """The type that carries a scalar from the caller to the kernel."""
    if len(possible) == 1 and not ((only := next(iter(possible))).is_float and only.size < 4):
        return only
    if all(dtype.is_float for dtype in possible):
        return DTYPES["f64" if DTYPES["f64"] in possible else "f32"]
    if not any(dtype.is_float for dtype in possible):
        return DTYPES["i64"]
    cause = f"the scalar '{declared.name}' would be a float in some variants, an integer in others"
    raise fail(cause, declared.text, "Declare it as f64 or i64, and convert it in the body.")


def _check_scalar_axis(axis: Axis, dtype: DType, kind: Kind) -> None:
    least, most = dtype.limits
    if axis.kind is not kind or not all(
        isinstance(value, int) and least <= value <= most for value in axis.values
    ):
        cause = f"the axis '{axis.name}' has values that the {dtype} argument cannot choose"
        raise fail(cause, axis.name, "Use a bool with [false, true], or an integer with integers.")

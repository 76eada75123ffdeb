"""Lays one kernel out as the rows of the tables in runtime/tables.h."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...base.ctext import c_string
from ...model.expr import Expression, Kind
from ...model.spec import Argument, Axis, Case, Kernel, Scalar, Tensor, Word
from ...model.spec.scope import tuned_columns
from ...model.targets import Target
from ...model.unit import Variant, parameters
from ...vendors import vendor_of
from ..pack import Packed
from .c_rules import c_value, variant_symbols
from .size_checks import SizeChecks

__all__ = ["KernelTables"]

_NONE = "WB_NONE"


@dataclass(frozen=True)
class _Code:
    target: Target
    packed: Packed | None  # absent when `build_if` leaves the target no variant
    table: int = 0


@dataclass(frozen=True)
class _Rule:
    """A Preference, by the numbers of its rows."""

    condition: Expression
    winner: int
    earlier: int
    siblings: range


@dataclass(frozen=True)
class _Table:
    rows: list[str]
    tuned: list[_Rule]


class KernelTables:
    def __init__(self, kernel: Kernel, targets: Sequence[Target], packed: Sequence[Packed]) -> None:
        self.kernel = kernel
        self.values = [scalar.name for scalar in kernel.scalars] + list(kernel.dimensions)
        self.tensor_names = [tensor.name for tensor in kernel.tensors]
        self.most_steps = max(len(case.steps) for case in kernel.cases)
        self.first_bits, bit = {}, 0
        for axis in kernel.choices:
            self.first_bits[axis.name] = bit
            bit += len(axis.values) + (axis.kind is not Kind.DTYPE)
        # Cases may give one name to values of different kinds, so each has its own columns.
        self.columns = {case.name: variant_symbols(case.run_time_rules()) for case in kernel.cases}
        self.variant_tables: list[_Table] = []  # targets that plan alike share one
        self.size_checks = SizeChecks(kernel)
        by_target = {item.code.object.target: item for item in packed}
        self.codes = [self._code(target, by_target.get(target)) for target in targets]

    def _code(self, target: Target, packed: Packed | None) -> _Code:
        if not packed:
            return _Code(target, None)
        code, places, first_entry = packed.code.object, {}, 0
        for number, part in enumerate(code.parts):
            for variant in part.unit.variants:
                places[variant.symbol] = f"{first_entry}, {number}"
                first_entry += len(variant.entries)
        rows = []
        for variant in code.unit.rows:
            check = self.size_checks.function_for(variant, code.findings)
            rows.append(self._row(variant, places[variant.symbol], check, packed.code.constants))
        labels, tuned = [variant.label for variant in code.unit.rows], []
        for rule in code.unit.rules:
            # These rows lie past those that the runtime counts, and serve only their `run_if`.
            siblings = range(len(rows), len(rows) + len(rule.siblings))
            rows += [self._row(one, "0, 0", None, defaultdict(int)) for one in rule.siblings]
            tuned.append(
                _Rule(rule.condition, labels.index(rule.winner.label), rule.earlier, siblings)
            )
        table = _Table(rows, tuned)
        if table not in self.variant_tables:
            self.variant_tables.append(table)
        return _Code(target, packed, self.variant_tables.index(table))

    def _row(
        self, variant: Variant, place: str, check: int | None, stated: Mapping[tuple[str, str], int]
    ) -> str:
        case = variant.case
        index = [other.name for other in self.kernel.cases].index(case.name)
        label, symbol = c_string(variant.label), c_string(variant.symbol)
        base = f"{label}, {symbol}, {self._choice_bits(variant):#x}, {index}, {place}"
        base += ", NULL" if check is None else f", wb_check_narrowing_{check}"
        threads = ", ".join(str(entry.max_threads) for entry in variant.entries)
        known = {**variant.values, **{n: stated[variant.symbol, n] for n in case.cpp_constants}}
        known |= tuned_columns(case.tunables, variant.setting)
        values = [f".{name} = {c_value(known[name])}" for name in self.columns[case.name]]
        own = f", .in_{case.name or 'kernel'} = {{{', '.join(values)}}}" if values else ""
        return f"{{.base = {{{base}}}, .max_threads = {{{threads}}}{own}}}"

    def _choice_bits(self, variant: Variant) -> int:
        bits = 0
        for axis in self.kernel.choices:
            served = (2 << len(axis.values)) - 1  # this case takes the scalar at run time
            if axis.name in variant.values:
                served = 1 << axis.values.index(variant.values[axis.name])
            bits |= served << self.first_bits[axis.name]
        return bits

    def place_of(self, argument: Argument) -> int:
        """Its number among the arguments of its kind. A word's is that of its axis."""
        if isinstance(argument, Word):
            return [axis.name for axis in self.kernel.choices].index(argument.name)
        same_kind = [other for other in self.kernel.arguments if other.kind == argument.kind]
        return same_kind.index(argument)

    def axis_row(self, axis: Axis) -> str:
        argument = next((one for one in self.kernel.arguments if one.name == axis.name), None)
        fields: dict[str, object] = {"name": c_string(axis.name), "offset": f"AT({axis.name})"}
        values = [c_value(value) for value in axis.values]
        if isinstance(argument, Word):
            fields["words"] = f"(const char *const[]){{{', '.join(values)}}}"
            if argument.default is not None:
                fields["default_word"] = axis.values.index(argument.default) + 1
            fields["scalar_dtype"], values = "WB_I32", [str(n + 1) for n in range(len(values))]
        elif axis.kind is not Kind.DTYPE:
            fields["scalar_dtype"] = (
                c_value(argument.host_dtype) if isinstance(argument, Scalar) else "WB_I64"
            )
        fields |= {"first_bit": self.first_bits[axis.name], "count": len(values)}
        fields["values"] = f"(const int64_t[]){{{', '.join(values)}}}"
        return f"{{{', '.join(f'.{name} = {value}' for name, value in fields.items())}}}"

    def per_item(self, case: Case) -> list[bool]:
        return [parameter.is_per_item for parameter in parameters(self.kernel, case)]

    @property
    def most_item_words(self) -> int:
        return max(sum(self.per_item(case)) for case in self.kernel.cases)

    def axis_of(self, tensor: Tensor) -> int | str:
        axes = [axis.name for axis in self.kernel.choices]
        symbol = tensor.dtype.root.symbol
        return axes.index(symbol.name) if symbol and symbol.name in axes else _NONE

    def dimension_of(self, text: str) -> int | str:
        return self.values.index(text) if text in self.kernel.dimensions else _NONE

    def parameter_rows(self, case: Case) -> list[tuple[str, str]]:
        """Where each parameter is held: in the arguments, or in the call."""
        rows = []
        for parameter in parameters(self.kernel, case):
            name = parameter.name
            if parameter.source == "let":
                rows.append((f"IN_CALL(lets[{list(case.lets).index(name)}])", name))
            elif parameter.source == "repetition":
                rows.append(("IN_CALL(repetition)", ""))
            elif parameter.source == "scratch":
                rows.append((f"IN_CALL(scratch[{self.tensor_names.index(name)}])", name))
            else:
                rows.append((f"IN_ARGS({name})", ""))
        return rows

    @staticmethod
    def simulated_entries(packed: Packed) -> list[str]:
        unit = packed.code.object.unit
        return [vendor_of(unit.target).symbol_prefix(unit) + entry.symbol for entry in unit.entries]

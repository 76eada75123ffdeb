"""A kernel as a torch operator: its schemas, and its output shapes as Python on symbolic sizes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ...model.dtypes import DType
from ...model.expr import Expression, Kind, Node, Symbol, Value, untyped
from ...model.expr.arithmetic import INT64_MAX
from ...model.spec import Argument, Kernel, Tensor

__all__ = ["Operator"]


class Operator:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.name = kernel.name
        self.returned = [tensor for tensor in kernel.outputs if not tensor.optional]
        self.optional_outputs = [tensor for tensor in kernel.outputs if tensor.optional]
        self.optional_keywords = [f"{tensor.name}=None" for tensor in self.optional_outputs]
        # Those that are always there come first, so that they are what a name is bound from.
        tensors = [
            *(tensor for tensor in kernel.tensors if tensor.is_input),
            *self.optional_outputs,
        ]
        self.tensors = sorted(tensors, key=lambda tensor: tensor.optional)

    @property
    def allocates(self) -> bool:
        """Whether the inputs alone tell the device and every output's shape."""
        bound = {
            extent.text
            for tensor in self.tensors
            if tensor.role != "out"
            for extent in tensor.shape
        }
        needed = {extent.text for tensor in self.returned for extent in tensor.shape}
        has_device = any(not tensor.optional for tensor in self.tensors)
        return has_device and not (needed & set(self.kernel.dimensions)) - bound

    @property
    def schema(self) -> str:
        results = ", ".join(f"Tensor {tensor.name}" for tensor in self.returned)
        return f"{self.name}({self._parameters(self.optional_outputs)}) -> ({results})"

    @property
    def out_schema(self) -> str:
        return f"{self.name}.out({self._parameters(self.kernel.outputs)}) -> ()"

    def _parameters(self, outputs: Sequence[Tensor]) -> str:
        inputs = self.kernel.inputs
        words = [self._parameter(a, self.default(a)) for a in inputs]
        keywords = [
            self._parameter(tensor, "None" if tensor.optional else None) for tensor in outputs
        ]
        return ", ".join([*words, *(["*"] if keywords else []), *keywords])

    def default(self, argument: Argument) -> str | None:
        """A schema has no default before a required argument."""
        inputs = self.kernel.inputs
        later = inputs[inputs.index(argument) :] if argument in inputs else (argument,)
        if any(other.python_default is None for other in later):
            return None
        return "None" if argument.name in self.unwritable_defaults else argument.python_default

    @property
    def unwritable_defaults(self) -> dict[str, str]:
        """Those that a schema cannot spell, as Python. There, None stands for them."""
        return {
            scalar.name: f"float('{value}')" if isinstance(value, float) else repr(value)
            for scalar in self.kernel.scalars
            if (value := scalar.default) is not None
            and not (math.isfinite(value) if isinstance(value, float) else value <= INT64_MAX)
        }

    def _parameter(self, argument: Argument, default: str | None) -> str:
        kind = argument.schema_type(self.kernel.arguments.index(argument), default == "None")
        return f"{kind} {argument.name}" + (f"={default}" if default else "")

    def bindings(self) -> Iterator[tuple[str, str]]:
        """Each name that the outputs' shapes and dtypes use, with its value."""
        used: dict[str, Symbol] = {}
        for tensor in self.returned:
            for rule in (tensor.dtype, *tensor.shape):
                used |= rule.dependencies()
        for name, symbol in used.items():
            if symbol.definition:
                yield name, _python(symbol.definition.root)
            elif symbol.dtype and symbol.dtype.host_type == "float":
                yield name, f"_rules.single({name})"
            elif symbol.role == "dimension":
                sources = [(t, f"_rules.product({extent})") for t, extent in self._spans(name)]
                yield name, _first_given(sources, "0")
            elif symbol.role == "axis":
                first = next(axis for axis in self.kernel.choices if axis.name == name).values[0]
                sources = [(t, f"{t.name}.dtype") for t in self.tensors if t.dtype.text == name]
                yield name, _first_given(sources, _literal(first))

    def _spans(self, name: str, starred: bool = False) -> Iterator[tuple[Tensor, str]]:
        """The slices of the inputs' shapes that a dimension stands for."""
        for tensor in self.tensors:
            for index, extent in enumerate(tensor.shape):
                if extent.text == name and (index == tensor.star or not starred):
                    star = len(tensor.shape) if tensor.star is None else tensor.star
                    start = index if index <= star else index - len(tensor.shape)
                    stop = index + 1 if index < star else index + 1 - len(tensor.shape)
                    yield tensor, f"{tensor.name}.shape[{start}:{stop or ''}]"

    def empty(self, tensor: Tensor) -> str:
        def extent(index: int, rule: Expression) -> str:
            if rule.kind is Kind.BOOL:
                return f"1 if {_python(rule.root)} else 0"
            spans = list(self._spans(rule.text, starred=True)) if index == tensor.star else []
            return f"*({_first_given(spans, f'({rule.text},)')})" if spans else _python(rule.root)

        shape = ", ".join(extent(index, rule) for index, rule in enumerate(tensor.shape))
        return f"{self.tensors[0].name}.new_empty([{shape}], dtype={_python(tensor.dtype.root)})"


def _first_given(sources: Sequence[tuple[Tensor, str]], otherwise: str) -> str:
    if not sources:
        return otherwise
    (tensor, value), *rest = sources
    if not tensor.optional:
        return value
    return f"{value} if {tensor.name} is not None else {_first_given(rest, otherwise)}"


def _literal(value: Value) -> str:
    return f"_rules.DTYPES[{value.name!r}]" if isinstance(value, DType) else repr(untyped(value))


def _python(node: Node) -> str:
    operands = [_python(operand) for operand in node.operands]
    match node.op, node.symbol:
        case "literal", _:
            return _literal(node.value)
        case "name", Symbol(name):
            return name
        case "given", Symbol(name) as tensor:
            return f"({name} is not None)" if tensor.optional else "True"
        case "negate" | "not", _:
            return f"({'-' if node.op == 'negate' else 'not '}{operands[0]})"
        case "if", _:
            return f"({operands[1]} if {operands[0]} else {operands[2]})"
        case "sizeof", _:
            return f"{operands[0]}.itemsize"
        case function, _ if function.isidentifier() and function not in ("and", "or"):
            return f"_rules.{function}({', '.join(operands)})"
    return f"({f' {node.op} '.join(operands)})"

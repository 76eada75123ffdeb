"""What can vary between calls of a kernel, as its header and test file tell."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.expr import Expression, Kind, Node, Value, untyped
from ..model.spec import Kernel, Scalar
from .calls import Call, passed_tensors
from .hints import Hints
from .layouts import PLAIN, Layout, every_order, usual_layouts

__all__ = ["USUAL_SIZES", "WIDE", "Space"]

USUAL_SIZES = (0, 1, 2, 3, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1023, 1024, 1025)
WIDE = 64  # from this size on, a dimension can fill a warp of either width
_LARGE_CARD = 304  # the multiprocessors of an MI300X
_LARGEST_MODULUS = 4096
_GUESSES: dict[str, tuple[float, ...]] = {"int": (1, 2, 3, 33, 65, 257), "float": (0.25, 2.0)}


class Form(NamedTuple):
    """The fields of a call that follow its values."""

    layout: Layout
    absent: tuple[str, ...] = ()
    multiprocessors: int = 0


class Space:
    def __init__(self, kernel: Kernel, hints: Hints) -> None:
        self.kernel = kernel
        rules = [rule for case in kernel.cases for rule in case.run_time_rules()]
        used = {name for rule in rules for name in rule.dependencies()}
        deciding = [rule for case in kernel.cases for rule in (*case.run_if, *case.require)]
        steps = [step for case in kernel.cases for step in case.steps]
        deciding += [rule for step in steps for rule in (step.condition, step.shared) if rule]
        nodes = [node for rule in deciding for node in _nodes(rule)]
        axes = [axis for case in kernel.cases for axis in case.axes]
        literals = [*_literals(nodes), *(untyped(value) for axis in axes for value in axis.values)]

        self.deciding_names = {name for rule in deciding for name in rule.dependencies()}
        self.deciding_names |= {axis.name for axis in axes}
        self.notable_sizes = sorted({n for n in literals if type(n) is int and n > 0})
        self.modulus = _modulus(nodes)
        # Each takes one of a few values. The rest are sizes, which are searched.
        self.choices: dict[str, Sequence[Value]] = {a.name: a.values for a in kernel.choices}
        self.choices |= hints.values
        self.listed = list(hints.values)
        self.guesses: dict[str, list[float]] = {}  # for scalars of whose range nothing is known
        self.unset_integers: list[str] = []  # those of them that have no default
        for scalar in kernel.scalars:
            is_size = scalar.name in used and scalar.host_dtype.python_type == "int"
            if scalar.name not in self.choices and not is_size:
                own = (rule for rule in deciding if scalar.name in rule.dependencies())
                bounds = _literals([node for rule in own for node in _nodes(rule)])
                self.choices[scalar.name] = _values_of(scalar, bounds)
                kind, tried = scalar.host_dtype.python_type, self.choices[scalar.name]
                if kind in _GUESSES:
                    self.guesses[scalar.name] = [n for n in _GUESSES[kind] if n not in tried]
                if kind == "int" and scalar.default is None:
                    self.unset_integers.append(scalar.name)
        names = (*kernel.dimensions, *(scalar.name for scalar in kernel.scalars))
        self.sizes = [name for name in names if name not in self.choices]
        self.forms = _forms(kernel)
        # Repeating a slice could spoil the inputs that a test file has made.
        self.other_layouts = list(every_order(passed_tensors(kernel), may_expand=not hints.inputs))

    def any_choices(self, chance: random.Random) -> dict[str, Value]:
        return {name: chance.choice(values) for name, values in self.choices.items()}

    def wide_sizes(self, call: Call) -> list[str]:
        sizes = ((name, call.values[name]) for name in {*self.sizes, *self.kernel.dimensions})
        return sorted(name for name, size in sizes if isinstance(size, int) and size >= WIDE)

    def as_the_kernel_sees(self, call: Call) -> Call:
        """A dimension that only absent tensors have is 0, and such a dtype is the first."""
        if not call.absent:
            return call
        given = [tensor for tensor in passed_tensors(self.kernel) if tensor.name not in call.absent]
        bound = {e.root.symbol.name for t in given for e in (t.dtype, *t.shape) if e.root.symbol}
        unbound: dict[str, Value] = dict.fromkeys(self.kernel.dimensions, 0)
        unbound |= {a.name: a.values[0] for a in self.kernel.choices if a.kind is Kind.DTYPE}
        return call.with_values({name: v for name, v in unbound.items() if name not in bound})


def _forms(kernel: Kernel) -> list[Form]:
    """The first is the plainest."""
    tensors = passed_tensors(kernel)
    optional = tuple(tensor.name for tensor in tensors if tensor.optional)
    absences = dict.fromkeys(filter(None, [optional, *((name,) for name in optional)]))
    forms = [*map(Form, usual_layouts(tensors)), *(Form(PLAIN, names) for names in absences)]
    fills_the_card = any(case.uses("device.multiprocessors") for case in kernel.cases)
    return [*forms, Form(PLAIN, (), _LARGE_CARD)] if fills_the_card else forms


def _nodes(rule: Expression) -> Iterator[Node]:
    definitions = [symbol.definition for symbol in rule.dependencies().values()]
    pending = [expression.root for expression in (rule, *definitions) if expression]
    while pending:
        yield (node := pending.pop())
        pending += node.operands


def _literals(nodes: Sequence[Node]) -> list[Value]:
    return [untyped(node.value) for node in nodes if node.op == "literal"]


def _modulus(nodes: Sequence[Node]) -> int:
    """A size of which the multiples are likely to pass every test of divisibility; or 1."""
    divisors = [node.operands[1].value for node in nodes if node.op == "%"]
    if not divisors and not any(node.op == "&" for node in nodes):
        return 1
    modulus = math.lcm(16, *(n for n in divisors if isinstance(n, int) and n > 0))
    return modulus if modulus <= _LARGEST_MODULUS else 16


def _values_of(scalar: Scalar, bounds: Sequence[Value]) -> list[Value]:
    kind, default = scalar.host_dtype.python_type, scalar.default
    if kind == "bool":
        return [False, True]
    if kind == "int":
        return [1, 2, 3] if default is None else [default]
    near = [n + step for n in bounds if isinstance(n, int | float) for step in (0.0, -0.25, 0.25)]
    return list(dict.fromkeys([0.5 if default is None else default, *near]))

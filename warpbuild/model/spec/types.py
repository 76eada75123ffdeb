"""A project after reading: names resolved, expressions typed, inheritance applied."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from ...base.errors import Problem
from ..dtypes import DType
from ..expr import Expression, Kind, Value
from ..targets import Target
from ..targets.choice import TargetChoice
from .arguments import Argument, Scalar, Tensor
from .keys import BackwardKeys, ProjectKeys, ToolchainKeys
from .words import Words

__all__ = [
    "Axis",
    "Backward",
    "Case",
    "Constant",
    "Kernel",
    "Origin",
    "Project",
    "Step",
    "TunedRule",
    "Tuning",
]


@dataclass(frozen=True)
class Axis:
    name: str
    kind: Kind
    values: tuple[Value, ...]


@dataclass(frozen=True)
class Constant:
    name: str
    kind: Kind
    by_target: Mapping[str, Expression]  # keyed by target, vendor or "default"


@dataclass(frozen=True)
class Step:
    name: str  # empty for a plain `launch`
    grid: tuple[Expression, ...]
    block: tuple[Expression, ...]
    shared: Expression | None
    max_threads: Expression | None
    min_blocks: Expression | None
    condition: Expression | None
    repeat: Expression | None


@dataclass(frozen=True)
class Case:
    name: str  # empty when the template has no `cases`
    tensors: tuple[Tensor, ...]  # with the shapes of scratch as this case computes them
    axes: tuple[Axis, ...]
    constants: tuple[Constant, ...]  # each after those that it names
    tunables: tuple[Axis, ...]  # constants and lets, with the values that tuning may give them
    cpp_constants: Mapping[str, str]  # C++, whose values are read from the compiled code
    defines: Mapping[str, Expression]
    build_if: tuple[Expression, ...]
    lets: Mapping[str, Expression]  # each is just the name, whose symbol has the definition
    run_if: tuple[Expression, ...]
    require: tuple[Expression, ...]
    steps: tuple[Step, ...]

    @property
    def repeats(self) -> bool:
        return any(step.repeat for step in self.steps)

    def uses(self, name: str) -> bool:
        return any(name in rule.dependencies() for rule in self.run_time_rules())

    def run_time_rules(self) -> Iterator[Expression]:
        """Everything that the host evaluates for a call."""
        yield from (*self.lets.values(), *self.run_if)
        yield from (rule for rule in self.require if not rule.known_at_build_time)
        for tensor in self.tensors:
            yield from (tensor.dtype, *tensor.shape)
        for step in self.steps:
            yield from (*step.grid, *step.block)
            yield from filter(None, (step.shared, step.condition, step.repeat))


@dataclass(frozen=True)
class TunedRule:
    condition: Expression
    case: Case
    axes: Mapping[str, Value]
    setting: Mapping[str, Value]  # of the case's tunables


@dataclass(frozen=True)
class Tuning:
    """What a tuning file has for one processor."""

    fingerprint: str  # a word for the code of each winner
    rules: tuple[TunedRule, ...]
    misfit: Problem | None  # why the rules mean nothing to the template as it is now


@dataclass(frozen=True)
class Kernel:
    name: str
    path: Path
    bases: tuple[Path, ...]  # the files that its header extends, the nearest first
    doc: str
    body: str  # the whole file with its header blanked, so that lines keep their numbers
    arguments: tuple[Argument, ...]
    dimensions: tuple[str, ...]  # bound from shapes; integer scalars are not among them
    choices: tuple[Axis, ...]  # axes that the arguments choose, with the values of all cases
    cases: tuple[Case, ...]
    words: Mapping[str, Words]  # of each name whose value is text
    includes: tuple[str, ...]
    sources: tuple[str, ...]
    include_dirs: tuple[Path, ...]
    flags: Mapping[str, tuple[str, ...]]  # by vendor
    toolchain: ToolchainKeys
    logical_warp: int | None
    size_checks: bool
    backward: BackwardKeys | None  # as it is written; the project has the match
    tunings: Mapping[str, Tuning]  # by processor
    debug: bool = False  # its code is to name its lines, and on a simulator its variables

    @property
    def tuning_file(self) -> Path:
        """It need not exist."""
        return self.path.with_name(f"{self.name}.tuned.yaml")

    @property
    def files(self) -> tuple[Path, ...]:
        """Those that it was read from."""
        return (self.path, *self.bases, *[self.tuning_file] * bool(self.tunings))

    @cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        return tuple(argument for argument in self.arguments if isinstance(argument, Tensor))

    @property
    def scalars(self) -> tuple[Scalar, ...]:
        return tuple(argument for argument in self.arguments if isinstance(argument, Scalar))

    @cached_property
    def lists(self) -> tuple[Tensor, ...]:
        return tuple(tensor for tensor in self.tensors if tensor.is_list)

    @property
    def item_dimensions(self) -> tuple[str, ...]:
        """Those that may differ between the items of the lists."""
        named = {extent.text for tensor in self.lists for extent in tensor.shape}
        return tuple(name for name in self.dimensions if name in named)

    @property
    def word_choices(self) -> dict[str, list[str]]:
        """The words that each such argument takes. In C they are numbered from 1."""
        axes = (axis for axis in self.choices if axis.kind is Kind.TEXT)
        return {axis.name: [str(word) for word in axis.values] for axis in axes}

    @property
    def inputs(self) -> tuple[Argument, ...]:
        """What a Python call takes by position."""
        return tuple(argument for argument in self.arguments if argument.is_input)

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(tensor for tensor in self.tensors if tensor.role == "out")

    @property
    def has_scratch(self) -> bool:
        return any(tensor.role == "scratch" for tensor in self.tensors)

    def dtypes_of(self, tensor: Tensor) -> list[DType]:
        """Every dtype that its rule names, itself or through an axis."""
        symbols = tensor.dtype.dependencies()
        rules = [tensor.dtype, *(s.definition for s in symbols.values() if s.definition)]
        values = [node.value for rule in rules for node in rule.root.nodes()]
        values += [value for axis in self.choices if axis.name in symbols for value in axis.values]
        return [value for value in values if isinstance(value, DType)]

    def inputs_tell_shape(self, tensor: Tensor) -> bool:
        """Whether a call can allocate this output."""
        bound = {extent.text for one in self.tensors if one.is_input for extent in one.shape}
        return all(e.text in bound for e in tensor.shape if e.text in self.dimensions)


@dataclass(frozen=True)
class Origin:
    """What an argument of a backward kernel is to its forward."""

    kind: Literal["value", "gradient", "dimension"]
    name: str

    def __str__(self) -> str:
        words = {"value": "", "gradient": "the gradient of ", "dimension": "the dimension "}
        return f"{words[self.kind]}'{self.name}'"


@dataclass(frozen=True)
class Backward:
    kernel: Kernel
    origins: Mapping[str, Origin]  # by its arguments; any other keeps its default

    @property
    def incoming(self) -> dict[str, str]:
        """Each of its inputs that is a gradient, with the forward's output that it is of."""
        return self._gradients_among(self.kernel.inputs)

    @property
    def gradients(self) -> dict[str, str]:
        """Each of its outputs, with the forward's input that it is the gradient of."""
        return self._gradients_among(self.kernel.outputs)

    def _gradients_among(self, arguments: tuple[Argument, ...]) -> dict[str, str]:
        found = ((argument.name, self.origins.get(argument.name)) for argument in arguments)
        return {name: origin.name for name, origin in found if origin and origin.kind == "gradient"}


@dataclass(frozen=True)
class Project:
    root: Path
    keys: ProjectKeys
    targets: tuple[Target, ...]
    choice: TargetChoice  # where the targets came from
    kernels: tuple[Kernel, ...]
    backwards: Mapping[str, Backward]  # by the forward's name; also those left out of `kernels`
    python_dir: Path | None
    inputs: tuple[Path, ...]  # the files read, and the folders in which a new file would matter

    @property
    def name(self) -> str:
        return self.keys.name

    @property
    def file(self) -> Path:
        """Its targets.yaml."""
        return self.inputs[0]

    def untuned(self) -> Project:
        """As if it had no tuning files."""
        return replace(self, kernels=tuple(replace(one, tunings={}) for one in self.kernels))

    @property
    def version(self) -> str:
        return self.keys.version

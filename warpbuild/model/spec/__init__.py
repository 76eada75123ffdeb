"""Reads targets.yaml and the headers of templates into a typed project."""

from .arguments import Argument, Parameter, Scalar, Tensor, Word
from .project import Overrides, load_project
from .types import Axis, Case, Constant, Kernel, Project, Step

__all__ = [
    "Argument",
    "Axis",
    "Case",
    "Constant",
    "Kernel",
    "Overrides",
    "Parameter",
    "Project",
    "Scalar",
    "Step",
    "Tensor",
    "Word",
    "load_project",
]

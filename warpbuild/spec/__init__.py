"""Stage 1: reads targets.yaml and the templates' headers into a checked Project."""

from .project import load_project
from .types import Axis, Case, Constant, Kernel, Project, Scalar, Step, Tensor

__all__ = [
    "Axis",
    "Case",
    "Constant",
    "Kernel",
    "Project",
    "Scalar",
    "Step",
    "Tensor",
    "load_project",
]

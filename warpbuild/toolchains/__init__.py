"""The compilers, from pip or the user's own: where they are, and how they are run."""

from .cuda import Cuda, find_cuda
from .process import ToolFailure, run_tool
from .zig import MACHINES, Zig, find_zig, this_machine

__all__ = [
    "MACHINES",
    "Cuda",
    "ToolFailure",
    "Zig",
    "find_cuda",
    "find_zig",
    "run_tool",
    "this_machine",
]

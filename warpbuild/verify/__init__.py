"""Stage 5: reads each code object back, and compares it with the plan."""

from .check import Verified, verify
from .facts import Facts, Function

__all__ = ["Facts", "Function", "Verified", "verify"]

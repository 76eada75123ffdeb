"""Reads a function as an interpreter would, on abstract values, and records facts.

Calls and macros are followed with their arguments' values. Each module here handles some kinds of
node, and reaches the others through `Frame.evaluate`.
"""

from .reader import Reader

__all__ = ["Reader"]

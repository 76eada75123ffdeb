"""Reads a function as an interpreter would, on abstract values, and records facts.

Calls and macros are followed with their arguments' values. Each module here handles some kinds of
node, and reaches the others through `Frame.evaluate`.
"""

from . import calls, statements  # noqa: F401 (these, and what they import, register the handlers)

"""Stage 3: renders each unit into one C++ source, whose lines point back at the template."""

from .unit import render

__all__ = ["render"]

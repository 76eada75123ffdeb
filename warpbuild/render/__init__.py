"""Stage 3: renders each unit into one C++ source, whose lines point back at the template."""

from .unit import Source, render

__all__ = ["Source", "render"]

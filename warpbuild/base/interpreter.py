"""Refuses to build a Python package with a Python that could not import it."""

from __future__ import annotations

import sys
import sysconfig

from .errors import fail

__all__ = ["refuse_free_threading"]


def refuse_free_threading() -> None:
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        cause = f"{sys.executable} is a free-threaded Python, which cannot load the Python package"
        remedy = "The package uses the stable ABI. Use a Python with the GIL: 3.13, not 3.13t."
        raise fail(cause, remedy=remedy)

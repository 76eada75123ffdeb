"""Stage 9: assembles the Python package around the extension."""

from .stage import python_package, user_files

__all__ = ["python_package", "user_files"]

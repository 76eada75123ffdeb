"""Stage 7: generates the C header, and the tables and launch rules of the dispatcher."""

from .stage import PYTHON_SOURCE, generate_host

__all__ = ["PYTHON_SOURCE", "generate_host"]

"""Stage 7: generates the C header, and the tables and launch rules of the dispatcher."""

from .stage import MODEL_HEADER, PYTHON_SOURCE, generate_host, model_header

__all__ = ["MODEL_HEADER", "PYTHON_SOURCE", "generate_host", "model_header"]

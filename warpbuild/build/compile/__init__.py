"""Stage 4: compiles each source into code objects, in parallel and through the cache."""

from .stage import CodeObject, Compiled, Part, compile_sources

__all__ = ["CodeObject", "Compiled", "Part", "compile_sources"]

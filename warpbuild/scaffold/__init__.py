"""The files of a new project, for `warpbuild init`."""

from .stage import write_scaffold

__all__ = ["write_scaffold"]

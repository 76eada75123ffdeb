"""What every stage of one build works with."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..engine.cache import Cache, cache_dir
from ..engine.workers import Workers
from ..vendors.zig import this_machine

__all__ = ["Resources"]


@dataclass(frozen=True)
class Resources:
    workers: Workers = field(default_factory=Workers)
    cache: Cache = field(default_factory=lambda: Cache(cache_dir()))
    machine: str = field(default_factory=this_machine)  # the host that the library is for
    scheduler: str | None = None  # the address of a Dask cluster that compiles

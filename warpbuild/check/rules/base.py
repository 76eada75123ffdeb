"""What the rules share."""

from __future__ import annotations

from ..findings import Finding
from ..passes import AMD_CARDS, LANES
from ..source import Site
from ..values import Kind, Origin, Value

__all__ = ["NARROW_CARDS", "WIDE_CARDS", "Provenance", "finding", "source_of", "trace"]

WIDE_CARDS = LANES[64]
NARROW_CARDS = LANES[32] & AMD_CARDS

Provenance = tuple[str, Site | None]  # what a constant is, and where it was defined


def finding(
    rule: str, site: Site, cards: int, message: str, fix: str, provenance: Provenance = ("", None)
) -> Finding:
    origin, at = provenance
    return Finding(
        site.source.path, site.line, rule, message, cards, fix, origin,
        at.source.path if at else None, at.line if at else 0,
    )  # fmt: skip


def trace(origin: Origin) -> Provenance:
    if origin.account:
        return f"`{origin.name}` is {origin.account}", origin.site
    if origin.through:
        return f"`{origin.through}` comes from `{origin.name}`", origin.site
    if origin.kind is Kind.QUERY:
        return f"`{origin.name}` is one device's answer", origin.site
    if origin.kind is Kind.BUILTIN:
        return f"`{origin.name}` is built in, and known only on the device", None
    return f"`{origin.name}` is set for each target by the compiler or a library", None


def source_of(value: Value, otherwise: str) -> Provenance:
    if value.origin:
        return trace(value.origin)
    if value.name and value.defined:
        return f"`{value.name}`", value.defined
    return otherwise, None

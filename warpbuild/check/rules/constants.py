"""Widths that are wrongly defined, or wrongly taken for constants."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from ..facts import ConstantNeeded, Facts, HostUse, SharedIndex, Shuffle, Split, Stride
from ..findings import Finding
from ..grammar import WORD
from ..macros import Macros
from ..passes import AMD_CARDS
from ..source import Site, Source
from ..values import Kind, Origin, Role
from ..vocabulary import names_lane_or_warp
from .base import Provenance, finding, trace

__all__ = ["gather_evidence", "in_conditions", "in_constants", "in_definitions"]

_NEEDS_A_WARP = re.compile(
    r"shfl|shuffle|ballot|sync_?warp|warp_?(sync|reduc|scan|sum|fence)|__builtin_amdgcn"
    r"|^(volatile|asm|__asm__|warpSize|__any|__all)$",
    re.IGNORECASE,
)
_BY_FAMILY = "`#if defined(__GFX8__) || defined(__GFX9__)` for 64, and 32 otherwise"
_CONSTANT_FIX = f"Size for the worst case, or define a constant for device code: {_BY_FAMILY}."


def gather_evidence(facts: Facts, words: frozenset[str]) -> None:
    """Whatever its name, a constant is a width if lanes are counted with it."""
    for access in (one for one in facts.of(SharedIndex) if one.index.role is Role.WARP):
        if (size := access.array.sizes[access.dimension]) and size.origin and size.divisor == 64:
            size.origin.has_other_uses = size.origin.meets_warps = True  # so it is no upper bound
    if facts.by_kind.keys().isdisjoint((Shuffle, Split, Stride)):
        return
    shuffles = [one for one in facts.of(Shuffle) if one.width is None or one.width.origin]
    values = [one.operand for one in shuffles if one.operand.role is Role.LADDER]
    values += [one.width for one in shuffles if one.width]
    is_whole = any(one.width is None for one in shuffles) or facts.has_ballot
    values += [s.width for s in facts.of(Split) if is_whole or names_lane_or_warp(s.name)]
    values += [one.step for one in facts.of(Stride) if one.start.role is Role.LANE]
    for value in values:
        if value.origin and {32, 64, 31, 63, 5, 6} & value.numbers.keys():
            value.origin.is_width = value.origin.has_other_uses = True
    splits = list(facts.of(Split))
    meets_warps = facts.has_ballot or any(facts.of(Shuffle))
    meets_warps |= any(one.width.origin and one.width.origin.is_hardware for one in splits)
    if splits and not meets_warps:
        meets_warps = any(map(_NEEDS_A_WARP.search, words))
    for value in (*values, *(split.width for split in splits)):
        if value.origin:
            value.origin.groups_threads = True
            value.origin.meets_warps |= meets_warps


def in_definitions(origins: Iterable[Origin], named: Collection[Source]) -> Iterator[Finding]:
    """One in a file that was not named is reported at its first use in each file that was."""
    for origin in origins:
        for found in _in_definition(origin):
            if (site := origin.guard or origin.site) and site.source in named:
                yield found
                continue
            for use in (at for source, at in origin.first_uses.items() if source in named):
                yield replace(found, path=use.source.path, line=use.line, definition=found)


def _in_definition(origin: Origin) -> Iterator[Finding]:
    if origin.is_width and origin.wrong and origin.site and not origin.is_only_a_group:
        if origin.kind is Kind.VENDOR and (origin.has_other_uses or not origin.sizes_arrays):
            yield finding(
                "vendor-implies-width", origin.site, origin.wrong,
                f"`{origin.name}` takes every AMD card to have 64 lanes",
                f"In device code use `warpSize`, or {_BY_FAMILY}. On the host, ask the device.",
                trace(origin),
            )  # fmt: skip
        elif origin.kind is Kind.TARGET and origin.guard:
            yield finding(
                "incomplete-arch-guard", origin.guard, origin.wrong,
                f"this list of processors gives some cards the wrong `{origin.name}`",
                f"Test the family: {_BY_FAMILY}.", trace(origin),
            )  # fmt: skip


def in_constants(facts: Facts) -> Iterator[Finding]:
    on_host = {use.site for use in facts.of(HostUse)}
    for need in facts.of(ConstantNeeded):
        if (origin := need.value.origin) and need.site not in on_host:
            yield finding(
                "warpsize-constexpr", need.site, need.cards & AMD_CARDS,
                f"`{origin.name}` is not a constant since ROCm 7, so it cannot be in {need.place}",
                _CONSTANT_FIX, trace(origin),
            )  # fmt: skip


def in_conditions(source: Source, macros: Macros) -> Iterator[Finding]:
    for arm in (arm for group in source.groups for arm in group):
        at = Site(source, arm.line)
        cards = AMD_CARDS & (arm.parent.passes if arm.parent else AMD_CARDS)
        for word in WORD.findall(re.sub(r"defined[\s(]*\w+", "", arm.condition)):
            found = macros.visible(word, at)
            aliases = [(one, passes) for one, passes in found if "warpSize" in one.words]
            if word == "warpSize" and not found:
                yield _in_condition(at, cards, trace(Origin(Kind.BUILTIN, word)))
            for macro, passes in aliases if not macros.visible("warpSize", at) else ():
                origin = Origin(Kind.BUILTIN, "warpSize", macro.site, through=word)
                yield _in_condition(at, cards & passes, trace(origin))


def _in_condition(at: Site, cards: int, provenance: Provenance) -> Finding:
    message = "`warpSize` is not a macro, so an #if reads it as 0"
    return finding("warpsize-constexpr", at, cards, message, _CONSTANT_FIX, provenance)

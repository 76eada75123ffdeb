"""Widths that are wrongly defined, or wrongly taken for constants."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from ..facts import ConstantNeeded, Facts, HostUse, Shuffle, Split, Stride
from ..findings import Finding, Rule
from ..grammar import WORD, without_comments
from ..numbers import HARDWARE
from ..passes import AMD_CARDS, LANES, OLD_AMD, WAVEFRONT_MACROS
from ..preprocess import Macros
from ..source import Branch, Site, Source
from ..values import Kind, Origin, Role
from ..vocabulary import names_lane_or_warp

__all__ = ["gather_evidence", "in_conditions", "in_constants", "in_definitions", "wavefront_macro"]

_NEEDS_A_WARP = re.compile(
    r"(?i)shfl|shuffle|ballot|sync_?warp|warp_?(sync|reduc|scan|sum|fence)|__builtin_amdgcn"
    r"|^(volatile|asm|__asm__|warpSize|__any|__all)$"
)
_BY_FAMILY = "`#if defined(__GFX8__) || defined(__GFX9__)` for 64, and 32 otherwise"
_CONSTEXPR = Rule(
    "warpsize-constexpr",
    f"Size for the worst case, or define a constant for device code: {_BY_FAMILY}.",
)
_VENDOR = Rule(
    "vendor-implies-width",
    f"In device code use `warpSize`, or {_BY_FAMILY}. On the host, ask the device.",
)
_GUARD = Rule("incomplete-arch-guard", f"Test the family: {_BY_FAMILY}.")
_MACRO = re.compile(r"\b__AMDGCN_WAVEFRONT_SIZE(?:__)?\b")
_TESTED = re.compile(r"(?:defined[\s(]*|#\s*(?:ifn?def|elifn?def|undef|define)\s+)$")
_ASKS_THE_TARGET = re.compile(r"__GFX\d|__gfx\d|\bwarpSize\b|wavefrontsize")
_WAVEFRONT = Rule(
    "wavefront-macro", f"Use `warpSize`; or, for a constant in device code, {_BY_FAMILY}."
)


def gather_evidence(facts: Facts, words: frozenset[str]) -> None:
    """Whatever its name, a constant is a width if lanes are counted with it."""
    shuffles = [one for one in facts.of(Shuffle) if one.width is None or one.width.origin]
    values = [one.operand for one in shuffles if one.operand.role is Role.LADDER]
    values += [one.width for one in shuffles if one.width]
    is_whole = any(one.width is None for one in shuffles) or facts.has_ballot
    values += [s.width for s in facts.of(Split) if is_whole or names_lane_or_warp(s.name)]
    values += [one.step for one in facts.of(Stride) if one.start.role is Role.LANE]
    for value in values:
        if value.origin and {32, 64, 31, 63, 5, 6} & value.numbers.keys():
            value.origin.is_width = True
    values += [one.width for one in facts.of(Split)]
    origins = {value.origin for value in values if value.origin}
    meets_warps = facts.has_ballot or bool(facts.of(Shuffle))
    for origin in origins:
        origin.groups_threads = True
        origin.meets_warps |= meets_warps or any(map(_NEEDS_A_WARP.search, words))


def in_definitions(origins: Iterable[Origin], named: Collection[Source]) -> Iterator[Finding]:
    """One in a file that was not named is reported at its first use in each file that was."""
    for origin in (one for one in origins if one.counts_lanes and one.wrong):
        if origin.kind is Kind.VENDOR and (site := origin.site):
            rule, message = _VENDOR, f"`{origin.name}` takes every AMD card to have 64 lanes"
        elif site := origin.guard:
            rule = _GUARD
            message = f"this list of processors gives some cards the wrong `{origin.name}`"
        else:
            continue
        found = rule.at(site, origin.wrong, message, origin.provenance)
        if site.source in named:
            yield found
        else:
            for use in (at for source, at in origin.first_uses.items() if source in named):
                yield replace(found, path=use.source.path, line=use.line, definition=found)


def in_constants(facts: Facts) -> Iterator[Finding]:
    on_host = {use.site for use in facts.of(HostUse)}
    for need in facts.of(ConstantNeeded):
        if (origin := need.value.origin) and need.site not in on_host:
            cause = f"`{origin.name}` is not a constant since ROCm 7"
            message = f"{cause}, so it cannot be in {need.place}"
            yield _CONSTEXPR.at(need.site, need.cards & AMD_CARDS, message, origin.provenance)


def in_conditions(source: Source, macros: Macros) -> Iterator[Finding]:
    message = "`warpSize` is not a macro, so an #if reads it as 0"
    for arm in (arm for group in source.groups for arm in group):
        at = Site(source, arm.line)
        cards = AMD_CARDS & (arm.parent.passes if arm.parent else AMD_CARDS)
        for word in WORD.findall(re.sub(r"defined[\s(]*\w+", "", arm.condition)):
            found = macros.visible(word, at)
            aliases = [(one, passes) for one, passes in found if "warpSize" in one.words]
            if word == "warpSize" and not found:
                yield _CONSTEXPR.at(at, cards, message, Origin(Kind.BUILTIN, word).provenance)
            for macro, passes in aliases if not macros.visible("warpSize", at) else ():
                origin = Origin(Kind.BUILTIN, "warpSize", macro.site, through=word)
                yield _CONSTEXPR.at(at, cards & passes, message, origin.provenance)


def wavefront_macro(source: Source, macros: Macros) -> Iterator[Finding]:
    if source.words.isdisjoint(WAVEFRONT_MACROS):
        return
    text = without_comments(source.raw)
    arms = {arm.line: arm for group in source.groups for arm in group}
    for match in _MACRO.finditer(text):
        site = Site(source, source.lines.at(match.start()))
        line = site.line
        while line > 1 and text[: source.lines.starts[line - 1]].endswith("\\\n"):
            line -= 1
        arm, branch = arms.get(line), source.branch_at(site.line)
        is_test = _TESTED.search(text, max(0, match.start() - 40), match.start())
        if arm and _guards(arm):
            cards = _wrong_without(arm.group, source, macros)
        elif is_test:
            cards = 0
        elif passes := (_reaching(arm) if arm else source.passes_at(site.line)) & AMD_CARDS:
            cards = passes & ~macros.defined(match[0], site).get(1, 0)  # a stand-in is judged apart
        else:
            guard = _guard_above(branch)
            cards = _wrong_without(guard.group, source, macros) if guard else 0
        message = f"`{match[0]}` is gone from newer compilers, and nothing right stands in for it"
        origin = f"`{match[0]}` was predefined until clang 22"
        yield _WAVEFRONT.at(site, cards, message, (origin, None))


def _guards(arm: Branch) -> bool:
    return bool(re.search(r"defined[\s(]*__AMDGCN_WAVEFRONT_SIZE", arm.condition))


def _reaching(arm: Branch) -> int:
    passes = arm.parent.passes if arm.parent else AMD_CARDS
    for earlier in arm.group[: arm.group.index(arm)]:
        passes &= ~earlier.decides
    return passes


def _guard_above(branch: Branch | None) -> Branch | None:
    if branch is None or not branch.passes & OLD_AMD:
        return None
    while branch and not any(map(_guards, branch.group)):
        branch = branch.parent
    return branch


def _wrong_without(group: list[Branch], source: Source, macros: Macros) -> int:
    """The cards that these arms, and any default below them, leave with the wrong width."""
    cards = _reaching(group[0]) & AMD_CARDS
    first, last = group[0].line, source.lines.at(group[-1].end)
    names = {m.name for m in source.macros if first <= m.site.line <= last and m.body is not None}
    end = Site(source, len(source.lines.starts))
    widths = [macros.condition(name, end) for name in sorted(names)]
    if widths := [n for n in widths if {32, 64} & n.keys() and not n.get(None, 0) & cards]:
        right = cards
        for numbers in widths:
            right &= sum(numbers.get(lanes, 0) & HARDWARE[lanes] for lanes in (32, 64))
        return cards & ~right
    live = (arm for arm in group if arm.passes & AMD_CARDS)
    fallback = without_comments("\n".join(a.condition + source.raw[a.start : a.end] for a in live))
    if _ASKS_THE_TARGET.search(fallback):
        return 0
    if named := set(re.findall(r"\b(32|64)[uU]?\b", fallback)):
        return cards & ~LANES[int(named.pop())] if len(named) == 1 else cards
    tests_value = any(len(_MACRO.findall(arm.condition)) > 1 for arm in group)
    return cards if tests_value or "error" in fallback or (names and not fallback.strip()) else 0

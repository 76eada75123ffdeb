"""wavefront-macro: code that is wrong, or does not compile, once the old macros are gone."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..findings import Finding
from ..grammar import without_comments
from ..macros import Macros
from ..numbers import HARDWARE
from ..passes import AMD_CARDS, LANES, OLD_AMD, WAVEFRONT_MACROS
from ..source import Branch, Site, Source
from .base import finding

__all__ = ["wavefront_macro"]

_MACRO = re.compile(r"\b__AMDGCN_WAVEFRONT_SIZE(?:__)?\b")
_TESTED = re.compile(r"(?:defined[\s(]*|#\s*(?:ifn?def|elifn?def|undef|define)\s+)$")
_ASKS_THE_TARGET = re.compile(r"__GFX\d|__gfx\d|\bwarpSize\b|wavefrontsize")
_FIX = (
    "Use `warpSize`; or, for a constant in device code, `#if defined(__GFX8__) || "
    "defined(__GFX9__)` for 64, and 32 otherwise."
)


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
        if arm and "defined" in arm.condition and _guards(arm):
            cards = _wrong_without(arm.group, source, macros)
        elif is_test:
            cards = 0
        elif passes := (_reaching(arm) if arm else source.passes_at(site.line)) & AMD_CARDS:
            cards = passes & ~_stood_in(match[0], site, macros)
        else:
            guard = _guard_above(branch)
            cards = _wrong_without(guard.group, source, macros) if guard else 0
        yield finding(
            "wavefront-macro", site, cards,
            f"`{match[0]}` is gone from newer compilers, and nothing right stands in for it", _FIX,
            (f"`{match[0]}` was predefined until clang 22", None),
        )  # fmt: skip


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


def _stood_in(name: str, site: Site, macros: Macros) -> int:
    """The cards for which the project defines the macro itself. That definition is judged."""
    return macros.defined(name, site).get(1, 0) & AMD_CARDS


def _wrong_without(group: list[Branch], source: Source, macros: Macros) -> int:
    """The cards that these arms, and any default below them, leave with the wrong width."""
    cards = _reaching(group[0]) & AMD_CARDS
    live = [arm for arm in group if arm.passes & AMD_CARDS]
    first, last = group[0].line, source.lines.at(group[-1].end)
    names = {m.name for m in source.macros if first <= m.site.line <= last and m.body is not None}
    end = Site(source, len(source.lines.starts))
    widths = [macros.condition(name, end) for name in sorted(names)]
    if widths := [n for n in widths if {32, 64} & n.keys() and not n.get(None, 0) & cards]:
        right = cards
        for numbers in widths:
            right &= sum(numbers.get(lanes, 0) & HARDWARE[lanes] for lanes in (32, 64))
        return cards & ~right
    fallback = " ".join(f"{arm.condition} {source.text_of(arm)}" for arm in live)
    later = (m for m in source.macros if m.name in names and m.site.line > last)
    fallback += " ".join(macro.body or "" for macro in later)
    if _ASKS_THE_TARGET.search(fallback):
        return 0
    if numbers_named := set(re.findall(r"\b(32|64)[uU]?\b", fallback)):
        return cards & ~LANES[int(numbers_named.pop())] if len(numbers_named) == 1 else cards
    tests_value = any(len(_MACRO.findall(arm.condition)) > 1 for arm in group)
    return cards if tests_value or "error" in fallback or (names and not fallback.strip()) else 0

"""All the files of one run: which sees which, what they define, and what is worth reading."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ..base.errors import Location, Problem
from .files import Unreadable, read, skipped
from .macros import Macros
from .outline import Definition, may_define, outline
from .passes import AMD_CARDS, CARDS, EVERY
from .preprocess import add_include, preprocess
from .source import Macro, Site, Source
from .vocabulary import is_seed, names_width

__all__ = ["Finder", "Program"]

# Given a header's name, whether it is quoted, and the folder of the file that includes it.
Finder = Callable[[str, bool, Path], Path | None]

_A_WIDTH = re.compile(r"\b(32|64)[uU]?\b")
_SIGNS = (  # a word in the file, and a pattern in the function
    ("wait", re.compile(r"threadIdx\.x\s*(?:%\s*32|&\s*31)\b")),
    ("volatile", re.compile(r"\+\s*64\s*\]")),
)
_MOST_ROUNDS = 12
_MOST_OF_A_NAME = 100  # in one file


class Program:
    def __init__(self, find: Finder, cards: int = CARDS) -> None:
        self.cards = cards  # that it is compiled for
        self.macros = Macros()
        self.sources: dict[Path, Source] = {}
        self.notes: list[Problem] = []
        # Names through which a width or a warp operation may come, with the files that define them.
        self.relevant: dict[str, int] = {}
        self.prelude: Source | None = None  # which every file added later sees
        self.looked_up: dict[object, list[tuple[Definition, int]]] = {}  # by scopes.py
        self._find = find
        self._unreadable: set[Path] = set()
        self._finished = 0
        self._with_word: dict[str, list[Source]] = {}
        self._relevant_in: dict[Source, set[str]] = {}
        self._sights: dict[Source, int] = {}
        self._files_with: dict[str, int] = {}
        self._defined_in: dict[str, int] = {}
        self._macros_named: dict[tuple[str, Source, int], list[tuple[Macro, int]]] = {}
        self._in_order: list[Source] = []
        self._outlines: dict[Source, dict[str, list[Definition]]] = {}
        self._visible: dict[tuple[str, Source], list[tuple[Definition, int]]] = {}

    def add(self, path: Path, text: str | None = None) -> Source | None:
        """Preprocesses a file and its headers. A stack, since includes may nest without limit."""
        if not (first := self.open(path, text)) or first.is_read:
            return first
        first.is_read = True
        stack = [(first, preprocess(first, self.macros), EVERY)]
        while stack:
            source, includes, included_in = stack[-1]
            for name, quoted, passes in includes:
                source.is_hip |= name.startswith("hip/")
                if not (found := self._find(name, quoted, source.path.parent)):
                    continue
                header = self.open(found)
                if header and header.is_read:
                    add_include(source, header, passes)
                elif header:
                    header.is_read = True
                    header.is_hip |= source.is_hip
                    stack.append((header, preprocess(header, self.macros), passes))
                    break
            else:
                stack.pop()
                source.order = self._finished = self._finished + 1
                if stack:
                    add_include(stack[-1][0], source, included_in)
        return first

    def open(self, path: Path, text: str | None = None) -> Source | None:
        if path in self.sources or path in self._unreadable:
            return self.sources.get(path)
        try:
            text = read(path) if text is None else text
        except Unreadable as error:
            self._unreadable.add(path)
            self.notes.append(skipped(Location(path), str(error)))
            return None
        source = self.sources[path] = Source(path, text, 1 << len(self.sources))
        self.macros.amd_switches |= source.amd_switches
        self.macros.hip_guards.update(source.hip_guards)
        self._in_order.append(source)
        source.sees[EVERY] |= self.prelude.bit if self.prelude else 0
        for word in source.words:
            self._with_word.setdefault(word, []).append(source)
        return source

    def _outline(self, source: Source) -> dict[str, list[Definition]]:
        if source not in self._outlines:
            by_name = self._outlines[source] = {}
            try:
                for item in outline(source, self.macros):
                    by_name.setdefault(item.name, []).append(item)
            except RecursionError:
                self.notes.append(skipped(Location(source.path), "it nests too deeply"))
        return self._outlines[source]

    def definitions(self, source: Source) -> Iterator[Definition]:
        return (item for items in self._outline(source).values() for item in items)

    def find_relevant(self) -> None:
        """Spreads from the words that speak of warps, so that most code need not be parsed.

        A name spreads only to the files that can see its definition.
        """
        everywhere = (1 << len(self.sources)) - 1
        fresh = dict.fromkeys(filter(is_seed, self._with_word), everywhere)
        for source in self.sources.values():
            for name in (*self._chosen_by_target(source), *self._silent_on_warps(source)):
                fresh[name] = fresh.get(name, 0) | source.bit
        for _ in range(_MOST_ROUNDS):
            arrived: dict[Source, set[str]] = {}
            for word, definers in fresh.items():
                self.relevant[word] = self.relevant.get(word, 0) | definers
                for source in self._with_word.get(word, ()):
                    if self._in_sight(source) & definers:
                        arrived.setdefault(source, set()).add(word)
            fresh = {}
            for source, words in arrived.items():
                self._relevant_in.setdefault(source, set()).update(words)
                items: list[Macro | Definition] = [*source.macros]
                items += (item for item in self.definitions(source) if item.can_carry)
                for name in (item.name for item in items if not words.isdisjoint(item.words)):
                    if not self.relevant.get(name, 0) & source.bit:
                        fresh[name] = fresh.get(name, 0) | source.bit

    def _in_sight(self, source: Source) -> int:
        if source not in self._sights:
            sets = (files for context in self._contexts(source) for files in context.sees.values())
            self._sights[source] = functools.reduce(int.__or__, sets)
        return self._sights[source]

    def _chosen_by_target(self, source: Source) -> Iterator[str]:
        """Names that are 32 or 64 for some cards only, whatever they are called."""
        reach = self.reach(source) & CARDS
        for macro in source.macros:
            if macro.passes & reach != CARDS and _A_WIDTH.search(macro.body or ""):
                yield macro.name
        arms = (arm for group in source.groups for arm in group if arm.passes & AMD_CARDS)
        arms = (arm for arm in arms if arm.passes & CARDS != CARDS)
        spans = [(a.start, a.end) for a in arms if _A_WIDTH.search(source.code, a.start, a.end)]
        for item in self.definitions(source) if spans else ():
            start, end = item.node.start_byte, item.node.end_byte
            if item.name and item.kind in ("value", "function"):
                overlaps = ((max(start, a), min(end, b)) for a, b in spans if a < end and start < b)
                if any(_A_WIDTH.search(source.code, *overlap) for overlap in overlaps):
                    yield item.name

    def _silent_on_warps(self, source: Source) -> Iterator[str]:
        """Functions that may rely on a width, and yet speak of no warp."""
        for word, sign in _SIGNS:
            if word in source.words and sign.search(source.code):
                items = (one for one in self.definitions(source) if one.kind == "function")
                yield from (i.name for i in items if i.name and sign.search(i.code.of(i.node)))

    def relevant_in(self, source: Source) -> set[str]:
        return self._relevant_in.get(source, set())

    def worth_reading(self, source: Source) -> list[Definition]:
        if not (words := self.relevant_in(source)):
            return []
        return [item for item in self.definitions(source) if not words.isdisjoint(item.words)]

    def users_of(self, item: Definition) -> Iterator[Definition]:
        """The other functions that have its name, whether or not they see its definition."""
        for source in self._with_word.get(item.name, ()):
            for other in self.definitions(source):
                if (
                    other.kind == "function"
                    and other.name != item.name
                    and item.name in other.words
                ):
                    yield other

    def reach(self, source: Source) -> int:
        """The passes that compile a file: for a header, those in which any file includes it."""
        found, best, pending = 0, {source: EVERY}, [source]
        while pending and found != EVERY:
            current = pending.pop()
            if not current.includers or current.path.suffix in (".cu", ".hip", ".cpp"):
                found |= best[current]
            for includer, passes in current.includers:
                if (passes := passes & best[current]) & ~best.get(includer, 0):
                    best[includer] = best.get(includer, 0) | passes
                    pending.append(includer)
        return found or EVERY

    def _contexts(self, source: Source) -> Iterator[Source]:
        """A header may lean on what the file that includes it has defined."""
        chain = [source]
        while len(chain) < 4 and chain[-1].includers:
            chain.append(chain[-1].includers[0][0])
        return iter(chain)

    def macros_named(self, name: str, at: Site) -> list[tuple[Macro, int]]:
        if name not in self.macros.by_name:
            return []
        key = name, at.source, at.line if self.defines_macro(at.source, name) else 0
        if key not in self._macros_named:
            self._macros_named[key] = self._macros_seen(name, at)
        return self._macros_named[key]

    def defines_macro(self, source: Source, name: str) -> bool:
        if name not in self._defined_in:
            self._defined_in[name] = sum({m.site.source.bit for m in self.macros.by_name[name]})
        return bool(source.bit & self._defined_in[name])

    def _macros_seen(self, name: str, at: Site) -> list[tuple[Macro, int]]:
        for source in self._contexts(at.source):
            site = at if source is at.source else Site(source, len(source.lines.starts))
            if found := self.macros.visible(name, site):
                return found
        return []

    def named(self, name: str, source: Source) -> list[tuple[Definition, int]]:
        """Each definition that the file can see, with the passes in which it can."""
        if (name, source) not in self._visible:
            found = (self._seen_from(context, name) for context in self._contexts(source))
            self._visible[name, source] = next(filter(None, found), [])
        return self._visible[name, source]

    def _seen_from(self, source: Source, name: str) -> list[tuple[Definition, int]]:
        if name not in self._files_with:
            self._files_with[name] = sum(other.bit for other in self._with_word.get(name, ()))
        files = self._files_with[name] & functools.reduce(int.__or__, source.sees.values())
        found = []
        while files:
            other = self._in_order[(files & -files).bit_length() - 1]
            files ^= other.bit
            if other in self._outlines or may_define(other.code, name):
                for item in self._outline(other).get(name, [])[:_MOST_OF_A_NAME]:
                    if passes := source.visibility(other) & item.passes:
                        found.append((item, passes))
        return found

    def sole_definer(self, name: str) -> Source | None:
        """For a width whose header was not found, as when a build generates the #include."""
        if not names_width(name) or name.islower():
            return None
        sources = {macro.site.source for macro in self.macros.by_name.get(name, ())}
        for source in self._with_word.get(name, ()):
            items = self._outline(source).get(name, ())
            if any(item.kind == "value" and not item.in_class for item in items):
                sources.add(source)
        headers = [source for source in sources if "h" in source.path.suffix[-3:]]
        return headers[0] if len(sources) == len(headers) == 1 else None

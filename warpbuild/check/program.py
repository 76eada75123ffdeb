"""All the files of one run: which sees which, what they define, and what is worth reading."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ..base.errors import Location, Problem
from .files import Unreadable, read, skipped
from .outline import Definition, Names, may_define, outline
from .passes import CARDS, EVERY, reaching, union
from .preprocess import Macros, add_include, preprocess
from .source import Macro, Site, Source
from .vocabulary import is_seed

__all__ = ["Finder", "Found", "Program"]

# Given a header's name, whether it is quoted, and the folder of the file that includes it.
Finder = Callable[[str, bool, Path], Path | None]
Found = list[tuple[Definition, int]]  # each with the passes that see it

_A_WIDTH = re.compile(r"\b(32|64)[uU]?\b")
_FOREIGN = ("std", "cub", "hipcub", "thrust", "wb", "cg", "cooperative_groups")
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
        self.relevant_in: dict[Source, set[str]] = {}
        self.prelude: Source | None = None  # which every file added later sees
        self._find = find
        self._unreadable: set[Path] = set()
        self._finished = 0
        self._with_word: dict[str, list[Source]] = {}
        self._outlines: dict[Source, dict[str, list[Definition]]] = {}
        self._in_sight = functools.cache(self._files_seen)
        self._named = functools.cache(self._definitions_seen)

    def add(self, path: Path, text: str | None = None) -> Source | None:
        """Preprocesses a file and its headers. A stack, since includes may nest without limit."""
        if not (first := self.open(path, text)) or first.is_read:
            return first
        first.is_read = True
        stack = [(first, preprocess(first, self.macros), EVERY)]
        while stack:
            source, includes, included_in = stack[-1]
            for name, quoted, passes in includes:
                if not (found := self._find(name, quoted, source.path.parent)):
                    continue
                header = self.open(found)
                if header and header.is_read:
                    add_include(source, header, passes)
                elif header:
                    header.is_read = True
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
            reach = self.reach(source) & CARDS
            for macro in source.macros:  # that is 32 or 64 for some cards only, whatever its name
                if macro.passes & reach != CARDS and _A_WIDTH.search(macro.body or ""):
                    fresh[macro.name] = fresh.get(macro.name, 0) | source.bit
        for _ in range(_MOST_ROUNDS):
            arrived: dict[Source, set[str]] = {}
            for word, definers in fresh.items():
                self.relevant[word] = self.relevant.get(word, 0) | definers
                for source in self._with_word.get(word, ()):
                    if self._in_sight(source) & definers:
                        arrived.setdefault(source, set()).add(word)
            fresh = {}
            for source, words in arrived.items():
                self.relevant_in.setdefault(source, set()).update(words)
                items: list[Macro | Definition] = [*source.macros]
                items += (item for item in self.definitions(source) if item.can_carry)
                for name in (item.name for item in items if not words.isdisjoint(item.words)):
                    if not self.relevant.get(name, 0) & source.bit:
                        fresh[name] = fresh.get(name, 0) | source.bit

    def _files_seen(self, source: Source) -> int:
        return union(files for one in self._contexts(source) for files in one.sees.values())

    def worth_reading(self, source: Source) -> list[Definition]:
        words = self.relevant_in.get(source)
        return [one for one in self.definitions(source) if words & one.words] if words else []

    def users_of(self, name: str) -> Iterator[Definition]:
        """All that have this name in them, whether or not they see its definition."""
        for source in self._with_word.get(name, ()):
            yield from (one for one in self.definitions(source) if name in one.words)

    def reach(self, source: Source) -> int:
        """The passes that compile a file: for a header, those in which any file includes it."""
        return reaching(source, EVERY, _includers)

    def _contexts(self, source: Source) -> Iterator[Source]:
        """A header may lean on what the file that includes it has defined."""
        chain = [source]
        while len(chain) < 4 and chain[-1].includers:
            chain.append(chain[-1].includers[0][0])
        return iter(chain)

    def macros_named(self, name: str, at: Site) -> list[tuple[Macro, int]]:
        for source in self._contexts(at.source) if name in self.macros.by_name else ():
            site = at if source is at.source else Site(source, len(source.lines.starts))
            if found := self.macros.visible(name, site):
                return found
        return []

    def _definitions_seen(self, name: str, source: Source) -> Found:
        found = (self._seen_from(context, name) for context in self._contexts(source))
        return next(filter(None, found), [])

    def _seen_from(self, source: Source, name: str) -> Found:
        seen, found = union(source.sees.values()), []
        for other in (one for one in self._with_word.get(name, ()) if one.bit & seen):
            if other in self._outlines or may_define(other.code, name):
                for item in self._outline(other).get(name, [])[:_MOST_OF_A_NAME]:
                    if passes := source.visibility(other) & item.passes:
                        found.append((item, passes))
        return found

    def look_up(self, path: Names, kind: str, scope: Names, source: Source) -> Found:
        """Chooses among the definitions of a name, roughly as C++ would."""
        found = [pair for pair in self._named(path[-1], source) if pair[0].kind == kind]
        if len(path) > 1:
            members = [pair for pair in found if pair[0].scope[-1:] == path[-2:-1]]
            near = [(m, p) for m, p in members if m.scope[:-1] == scope[: len(m.scope) - 1]]
            is_rare = len(path[-1]) > len("value") and path[-2] not in _FOREIGN
            # With no such member, the owner may be a template's parameter or an alias.
            return near or members or (_of_one_scope(found) if is_rare else [])
        for depth in range(len(scope), -1, -1):
            if here := [pair for pair in found if pair[0].scope == scope[:depth]]:
                # Headers that are never used together may define the same name.
                own = [pair for pair in here if pair[0].site.source is source]
                return own if own and kind != "function" else here
        return _of_one_scope([pair for pair in found if not pair[0].in_class])  # by a `using`


def _includers(source: Source) -> list[tuple[Source, int]]:
    return [] if source.path.suffix in (".cu", ".hip", ".cpp") else source.includers


def _of_one_scope(found: Found) -> Found:
    return found if len({item.scope for item, _ in found}) == 1 else []

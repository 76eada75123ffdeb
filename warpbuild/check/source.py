"""A source file, and what the preprocessor makes of it."""

from __future__ import annotations

import functools
from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from .grammar import WORD, Lines, split_words, without_comments
from .passes import EVERY, names_amd, union

__all__ = ["Branch", "Macro", "Site", "Source"]


class Site(msgspec.Struct, frozen=True, gc=False):
    source: Source
    line: int


@dataclass(eq=False)
class Branch:
    """One arm of an #if."""

    line: int
    condition: str
    passes: int  # those that may take it
    sure: int  # those that do take it, if they come to its #if
    decides: int  # those in which its condition holds, so that no later arm is taken
    parent: Branch | None
    group: list[Branch]  # all the arms
    start: int  # of its text, below the directive
    end: int = 0  # 0 while it is being read


@dataclass(eq=False)
class Macro:
    name: str
    parameters: tuple[str, ...] | None
    body: str | None  # None for an #undef
    site: Site
    branch: Branch | None
    is_default: bool = False  # under an #ifndef of itself

    @functools.cached_property
    def words(self) -> frozenset[str]:
        return frozenset(WORD.findall(self.body or ""))

    @property
    def passes(self) -> int:
        return self.branch.passes if self.branch else EVERY

    @property
    def sure(self) -> int:
        """An arm that is still being read is taken for granted."""
        sure, branch = self.passes, self.branch
        while branch and branch.end:
            sure, branch = sure & branch.sure, branch.parent
        return sure


@dataclass(eq=False)
class Source:
    path: Path
    raw: str
    bit: int  # stands for it in a set of files
    code: str = ""  # without comments, strings or directives
    macros: list[Macro] = field(default_factory=list)
    groups: list[list[Branch]] = field(default_factory=list)
    includers: list[tuple[Source, int]] = field(default_factory=list)  # each with its passes
    sees: dict[int, int] = field(default_factory=dict)  # sets of files, by the passes that see them
    is_read: bool = False  # by the preprocessor, at least in part
    has_errors: bool = False  # for the grammar, once it has been parsed
    order: int = 0  # a header's is below that of the file that includes it
    _changes: list[int] = field(default_factory=lambda: [0])
    _branches: list[Branch | None] = field(default_factory=lambda: [None])

    def __post_init__(self) -> None:
        self.code = without_comments(self.raw)
        self.lines = Lines(self.raw)
        self.words = frozenset(word for word in set(split_words(self.code)) if word[0] > "9")
        self.sees[EVERY] = self.bit
        self.amd_switches = frozenset(filter(names_amd, filter(str.isupper, self.words)))

    def enter(self, line: int, branch: Branch | None) -> None:
        self._changes.append(line)
        self._branches.append(branch)

    def branch_at(self, line: int) -> Branch | None:
        return self._branches[bisect_right(self._changes, line) - 1]

    def passes_at(self, line: int) -> int:
        branch = self.branch_at(line)
        return branch.passes if branch else EVERY

    def visibility(self, other: Source) -> int:
        """The passes in which this file includes the other, directly or not."""
        return union(passes for passes, files in self.sees.items() if files & other.bit)

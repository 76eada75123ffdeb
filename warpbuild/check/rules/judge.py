"""Reads a program's files, and applies every rule."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..facts import Facts, Launch
from ..findings import Finding
from ..numbers import only
from ..outline import Definition
from ..passes import CARDS
from ..portability import runs_on
from ..program import Program
from ..reading import Reader
from ..source import Site, Source
from ..vocabulary import names_width
from .base import finding
from .constants import gather_evidence, in_conditions, in_constants, in_definitions
from .host import cached_widths, cards_that_break, host_constants, launches, launches_in_conditions
from .lanes import mixed_widths
from .masks import narrow_ballots, narrow_masks
from .shared import shared_sizes
from .wavefront import wavefront_macro

__all__ = ["Launched", "judge"]

_TESTED = re.compile(r"\b(\w+)(?:\(\))?\s*[=!]=\s*(?:32|64)\b")


class Launched(NamedTuple):
    """A template's launch rule, where it is known when building."""

    block: tuple[int, ...]
    rule: Site | None  # if its first extent is a plain number


def judge(
    program: Program, sources: Sequence[Source],
    launched: Mapping[tuple[str, ...], Launched] | None = None,
) -> Iterator[Finding]:  # fmt: skip
    """`launched` is for a rendered template, by the scope and name of each of its kernels."""
    program.find_relevant()
    reader = Reader(program, warp_size_is_constant=launched is not None)
    read = {item: reader.facts(item) for s in sources for item in program.worth_reading(s)}
    threads: dict[Definition, int] = {}
    for item, facts in read.items():
        gather_evidence(facts, item.words)
        for launch in facts.of(Launch):
            for kernel in launch.kernels:
                count = only(launch.block.numbers, launch.cards) or 0
                threads[kernel] = max(threads.get(kernel, 0), count)
    for item, facts in read.items():
        found = [*in_constants(facts)]
        if launched is None:
            found += [*host_constants(facts), *launches(facts, reader.facts), *cached_widths(facts)]
        elif own := launched.get((*item.scope, item.name)):
            threads[item] = own.block[0]
            found += _launch_rule(item, facts, own)
        in_warps = [*narrow_masks(facts)]  # these may not even compile
        when_run = [*narrow_ballots(facts), *mixed_widths(facts)]
        when_run += shared_sizes(facts, threads.get(item))
        if when_run and not (facts.of(Launch) and _may_be_guarded(program, item)):
            cards = reader.called_on(item)
            in_warps += (replace(one, cards=one.cards & cards) for one in when_run)
        cards = runs_on(item) if in_warps else CARDS
        yield from (*found, *(replace(one, cards=one.cards & cards) for one in in_warps))
    for source in sources:
        reader.read_widths(source)
        yield from wavefront_macro(source, program.macros)
        yield from in_conditions(source, program.macros)
        yield from launches_in_conditions(source, program.macros)
    yield from in_definitions(reader.origins, set(sources))


def _may_be_guarded(program: Program, launcher: Definition) -> bool:
    """Calls between host functions are not followed, so any test of the width may be a guard."""
    tested = (_TESTED.findall(user.code.of(user.node)) for user in program.users_of(launcher))
    return any(names_width(name) for names in tested for name in names)


def _launch_rule(kernel: Definition, facts: Facts, launched: Launched) -> Iterator[Finding]:
    if launched.rule:
        lanes = launched.block[0]
        yield finding(
            "host-warp-constant", launched.rule, cards_that_break(kernel, facts, lanes),
            f"the body takes its block to be one warp wide, but it is {lanes} wide",
            "Write `warp_size` in the launch rule.", (f"the number {lanes}", None),
        )  # fmt: skip

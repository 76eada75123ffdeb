"""Reads a program's files, and applies every rule."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..facts import Launch
from ..findings import Finding
from ..outline import Definition, Names
from ..passes import CARDS
from ..program import Program
from ..reading.reader import Reader
from ..source import Source
from ..vocabulary import names_width
from .capacity import narrow_ballots, narrow_masks, shared_sizes
from .constants import gather_evidence, in_conditions, in_constants, in_definitions, wavefront_macro
from .host import Launched, cached_widths, host_constants, launch_rule, launches
from .lanes import mixed_widths

__all__ = ["judge"]

_TESTED = re.compile(r"\b(\w+)(?:\(\))?\s*[=!]=\s*(?:32|64)\b")


def judge(
    program: Program, sources: Sequence[Source], launched: Mapping[Names, Launched] | None = None
) -> Iterator[Finding]:
    """`launched` is for a rendered template, by the scope and name of each of its kernels."""
    program.find_relevant()
    reader = Reader(program, warp_size_is_constant=launched is not None)
    read = {item: reader.facts(item) for s in sources for item in program.worth_reading(s)}
    for item, facts in read.items():
        gather_evidence(facts, item.words)
    for item, facts in read.items():
        found = [*in_constants(facts)]
        if launched is None:
            found += [*host_constants(facts), *launches(facts, reader.facts), *cached_widths(facts)]
        elif own := launched.get((*item.scope, item.name)):
            found += launch_rule(item, facts, own)
        in_warps = [*narrow_masks(facts)]  # these may not even compile
        when_run = [*narrow_ballots(facts), *mixed_widths(facts), *shared_sizes(facts)]
        if when_run and not (facts.of(Launch) and _may_be_guarded(program, item)):
            cards = reader.called_on(item)
            in_warps += (replace(one, cards=one.cards & cards) for one in when_run)
        cards = item.cards if in_warps else CARDS
        yield from (*found, *(replace(one, cards=one.cards & cards) for one in in_warps))
    for source in sources:
        reader.read_widths(source)
        yield from wavefront_macro(source, program.macros)
        yield from in_conditions(source, program.macros)
    yield from in_definitions(reader.context.widths.origins.values(), set(sources))


def _may_be_guarded(program: Program, launcher: Definition) -> bool:
    """Calls between host functions are not followed, so any test of the width may be a guard."""
    users = (one for one in program.users_of(launcher.name) if one.name != launcher.name)
    return any(map(names_width, _TESTED.findall(" ".join(u.code.of(u.node) for u in users))))

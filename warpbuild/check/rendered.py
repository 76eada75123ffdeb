"""Checks one rendered source of a template, and maps what it finds back to the template's lines."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..base.ctext import c_string
from ..base.errors import Location, Problem, location_of
from ..model.unit import Source as Rendered
from .findings import Finding, line_in
from .passes import LANES, NVIDIA_CARDS
from .program import Program
from .rules.host import Launched
from .rules.judge import judge
from .source import Site
from .sources import unparsed
from .vocabulary import names_width

__all__ = ["check_rendered"]

_LINE = re.compile(r'#line (\d+)(?: "(.*)")?')
_DEFINE = re.compile(r"^#define (?!WB_).*", re.MULTILINE)
_VARIANT = re.compile(r"^namespace (wb_v\d+) \{.*?\n(?=WB_ENTRY)", re.MULTILINE | re.DOTALL)
_NAMES_LINE = re.compile(r"\bline (\d+)(?: of (\S+))?")
_IN_TEMPLATES = {
    "host-warp-constant": "Write `warp_size` in the launch rule.",
    "narrow-ballot": "Use `wb::lane_mask`, and `wb::popcount` or `wb::lowest_lane`.",
    "narrow-lane-mask": "Use `wb::full_mask` or `wb::lanes_below`, or set `logical_warp: 32`.",
    "mixed-width": "Use `wb::warp_size` throughout, or set `logical_warp: 32`.",
    "shared-size": "Size it with `wb::warp_size`.",
}
_USE_WARP_SIZE = "Use `wb::warp_size`, or give the macro `warp_size` under `defines`."


def _locations(rendered: Rendered, root: Path) -> list[Location | None]:
    """Of each line. Generated lines have none."""
    paths = (*rendered.templates, *rendered.originals)
    files = {c_string(os.path.relpath(path, root))[1:-1]: path for path in paths}
    found: list[Location | None] = [None]
    file, number = None, 0
    for line in rendered.text.split("\n"):
        found.append(Location(file, number) if file else None)
        number += 1
        if directive := _LINE.fullmatch(line):
            number = int(directive[1])
            if name := directive[2]:  # a variant's label may follow it
                file = files.get(name) or files.get(name.rpartition(" (")[0])
    return found


def _without_repeats(text: str) -> str:
    """Variants that differ only in their dtypes have the same faults."""
    seen = set()

    def once(match: re.Match[str]) -> str:
        body = re.sub(r"(?m)^(?:#line|using \w+ = [\w: ]+;|namespace wb_v).*", "", match[0])
        is_repeat = body in seen
        seen.add(body)
        return "\n" * match[0].count("\n") if is_repeat else match[0]

    return _VARIANT.sub(once, text)


def check_rendered(
    rendered: Rendered, cards: int, root: Path, notes: list[Problem]
) -> tuple[list[Finding], list[Path]]:
    """Returns the findings on these cards, and the headers that were read."""
    kernel = rendered.unit.kernel
    if kernel.logical_warp:  # every card then acts as one of 32 lanes
        cards = cards & LANES[32] or NVIDIA_CARDS

    def find(name: str, quoted: bool, folder: Path) -> Path | None:
        folders = (folder, *kernel.include_dirs) if quoted else kernel.include_dirs
        paths = (Path(os.path.normpath(one / name)) for one in folders)
        return next(filter(os.path.isfile, paths), None)

    program, text = Program(find, cards), _without_repeats(rendered.text)
    above = text.partition("\nnamespace wb_v")[0]
    program.prelude = program.add(root / "<defines>", "\n".join(_DEFINE.findall(above)))
    main = program.add(root / "<rendered>", text)
    assert main and program.prelude
    locations = _locations(rendered, root)
    launched: dict[tuple[str, ...], Launched] = {}
    for index, variant in enumerate(rendered.unit.variants):
        for entry in (entry for entry in variant.entries if entry.block):
            extent, rule = entry.step.block[0].text, None
            if extent.strip().isdecimal() and (at := location_of(extent)):
                locations.append(at)
                rule = Site(main, len(locations) - 1)
            name = f"wb_step_{entry.step.name}" if entry.step.name else "wb_body"
            launched[f"wb_v{index}", name] = Launched(entry.block[0], rule)

    def place(path: Path | None, line: int) -> Location | None:
        if path is None or (path.name.startswith("<") and path != main.path):
            return None
        return locations[line] if path == main.path else Location(path, line)

    def message_of(one: Finding, seen_from: Path) -> str:
        def moved(match: re.Match[str]) -> str:
            if (match[2] or one.path.name) != main.path.name:
                return match[0]
            at = locations[int(match[1])]
            return line_in(at.path, at.line, seen_from) if at else "generated code"

        return _NAMES_LINE.sub(moved, one.message)

    found = list(_vendor_constants(rendered, cards))
    for one in judge(program, list(program.sources.values()), launched):
        if (wrong := one.cards & cards) and (at := place(one.path, one.line)):
            message, fix = message_of(one, at.path), _IN_TEMPLATES.get(one.rule, _USE_WARP_SIZE)
            origin = place(one.origin_path, one.origin_line)
            traced = (one.origin, origin.path, origin.line) if origin else (one.origin, None, 0)
            found.append(Finding(at.path, at.line, one.rule, message, wrong, fix, *traced))
    lost = [note for source in program.sources.values() for note in unparsed(program, source)]
    for note in (*program.notes, *lost):
        at = place(note.at.path, note.at.line) if note.at else None
        notes.append(replace(note, at=at or Location(kernel.path)))
    return found, [path for path in program.sources if not path.name.startswith("<")]


def _vendor_constants(rendered: Rendered, cards: int) -> Iterator[Finding]:
    """Constants and macros of the header that are named as a width, and chosen by vendor."""
    for variant in rendered.unit.variants[:1] if rendered.unit.target.real.vendor == "amd" else ():
        values = {**variant.values, **variant.defines}
        chosen = [c.name for c in variant.case.constants if "amd" in c.by_target]
        chosen += [name for name, one in variant.case.defines.items() if "vendor" in one.text]
        for name in chosen:
            if names_width(name) and values[name] == 64 and (at := location_of(name)):
                message = f"`{name}` takes every AMD card to have 64 lanes"
                rule, wrong, fix = "vendor-implies-width", cards & LANES[32], "Use `warp_size`."
                traced = f"`{name}` is 64 for every AMD card", at.path, at.line
                yield Finding(at.path, at.line, rule, message, wrong, fix, *traced)

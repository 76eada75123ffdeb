"""The rules' names, what a rule reports, and how that is shown in each format."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from ..base.errors import Location, Problem
from .passes import describe

if TYPE_CHECKING:  # it loads the grammar
    from .source import Site

__all__ = ["FORMATS", "RULES", "Finding", "Rule", "as_warning", "line_in"]

RULES = {
    "host-warp-constant": "Host code holds a compile-time warp size.",
    "warpsize-constexpr": "warpSize is used where a constant is needed.",
    "wavefront-macro": "Code depends on __AMDGCN_WAVEFRONT_SIZE, which compilers have removed.",
    "vendor-implies-width": "Every AMD card is taken to have 64 lanes.",
    "incomplete-arch-guard": "A list of processors gives some cards the wrong warp size.",
    "narrow-ballot": "A ballot is cut to 32 bits.",
    "narrow-lane-mask": "A mask of lanes has only 32 bits.",
    "mixed-width": "A fixed width is mixed with the hardware's.",
    "shared-size": "Shared memory is sized for one warp size and indexed by another.",
    "device-zero-cache": "One device's warp size is kept for all devices.",
}


@dataclass(frozen=True)
class Finding:
    path: Path
    line: int
    rule: str
    message: str
    cards: int  # on which it goes wrong, as in passes.py
    fix: str
    origin: str = ""  # what the constant is
    origin_path: Path | None = None
    origin_line: int = 0
    text: str = ""  # of the line
    definition: Finding | None = None  # that this use stands for, in a file that was not named


class Rule(NamedTuple):
    name: str
    fix: str

    def at(self, site: Site, cards: int, message: str, traced: tuple[str, Site | None]) -> Finding:
        (origin, defined), path = traced, site.source.path
        where = (defined.source.path, defined.line) if defined else (None, 0)
        return Finding(path, site.line, self.name, message, cards, self.fix, origin, *where)


def line_in(path: Path, line: int, seen_from: Path) -> str:
    """How a finding's message names another line."""
    return f"line {line}" if path == seen_from else f"line {line} of {path.name}"


def _origin(finding: Finding) -> str:
    at = finding.origin_path and Location(finding.origin_path, finding.origin_line)
    return f"{finding.origin} ({at})" if at else finding.origin


def _details(finding: Finding) -> list[str]:
    return [
        f"Wrong on: {describe(finding.cards)}",
        f"From: {_origin(finding)}",
        f"Fix: {finding.fix}",
    ]


def as_warning(finding: Finding) -> Problem:
    at, details = Location(finding.path, finding.line), "\n".join(_details(finding))
    return Problem(f"{finding.message} [{finding.rule}]", at, details=details, severity="warning")


def _text(findings: Sequence[Finding]) -> str:
    lines = []
    for one in findings:
        lines += [f"{Location(one.path, one.line)}: warning: {one.message} [{one.rule}]"]
        shown = "".join(c if c.isprintable() or c == "\t" else " " for c in one.text)
        lines += [f"{one.line:5} | {shown}", *(f"  {line}" for line in _details(one))]
    return "".join(f"{line}\n" for line in lines)


def _json(findings: Sequence[Finding]) -> str:
    records = [
        {
            "path": str(Location(one.path)),
            "line": one.line,
            "rule": one.rule,
            "message": one.message,
            "cards": describe(one.cards),
            "origin": _origin(one),
            "fix": one.fix,
        }
        for one in findings
    ]
    return json.dumps(records, indent=2) + "\n"


def _place(path: Path, line: int) -> dict[str, object]:
    shown = Path(str(Location(path)))
    uri = shown.as_uri() if shown.is_absolute() else quote(os.fsencode(shown))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}


def _sarif(findings: Sequence[Finding]) -> str:
    from importlib.metadata import version  # slow to import, and a build has no need of it

    results = []
    for one in findings:
        result: dict[str, object] = {
            "ruleId": one.rule,
            "ruleIndex": list(RULES).index(one.rule),
            "level": "warning",
            "message": {"text": "\n".join([one.message, *_details(one)])},
            "locations": [_place(one.path, one.line)],
        }
        if one.origin_path:
            related = _place(one.origin_path, one.origin_line) | {"message": {"text": one.origin}}
            result["relatedLocations"] = [related]
        results.append(result)
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in RULES.items()]
    driver = {"name": "warpbuild", "version": version("warpbuild"), "rules": rules}
    log = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }
    return json.dumps(log, indent=2) + "\n"


def _escaped(text: str, special: str = "") -> str:
    return "".join(f"%{ord(c):02X}" if c in f"%\r\n{special}" else c for c in text)


def _github(findings: Sequence[Finding]) -> str:
    lines = []
    for one in findings:
        path = _escaped(str(Location(one.path)), ":,")
        message = _escaped("\n".join([one.message, *_details(one)]))
        lines.append(f"::warning file={path},line={one.line},title={one.rule}::{message}\n")
    return "".join(lines)


FORMATS: dict[str, Callable[[Sequence[Finding]], str]] = {
    "text": _text,
    "json": _json,
    "sarif": _sarif,
    "github": _github,
}

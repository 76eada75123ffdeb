"""Findings as text, as JSON, as SARIF, and as GitHub's annotations."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from ..base.errors import Location, Problem
from .findings import RULES, Finding
from .passes import describe

__all__ = ["FORMATS", "as_warning"]


@functools.lru_cache(256)
def _shown(path: Path, seen_from: str) -> str:
    return str(Location(path))


def _at(path: Path, line: int) -> str:
    shown = _shown(path, os.getcwd())  # noqa: PTH109
    return f"{shown}:{line}" if line else shown


def _origin(finding: Finding) -> str:
    at = finding.origin_path and _at(finding.origin_path, finding.origin_line)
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
        lines += [f"{_at(one.path, one.line)}: warning: {one.message} [{one.rule}]"]
        shown = one.text
        if not shown.isprintable():
            shown = "".join(c if c.isprintable() or c == "\t" else " " for c in shown)
        lines += [f"{one.line:5} | {shown}", *(f"  {line}" for line in _details(one))]
    return "".join(f"{line}\n" for line in lines)


def _json(findings: Sequence[Finding]) -> str:
    records = [
        {
            "path": str(Location(one.path)), "line": one.line, "rule": one.rule,
            "message": one.message, "cards": describe(one.cards), "origin": _origin(one),
            "fix": one.fix,
        }
        for one in findings
    ]  # fmt: skip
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

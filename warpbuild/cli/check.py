"""warpbuild check. Exits with 1 on findings, so its own errors exit with 2."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ..base.errors import BuildError, Location, Problem, fail, unknown
from ..check.accepted import Baseline, settle
from ..check.files import DOES_NOT_RENDER, find_files, is_excluded, is_template, templates_around
from ..check.findings import FORMATS, RULES, Finding
from ..check.sources import check_sources

__all__ = ["run"]

_USAGE = 2


def run(arguments: argparse.Namespace) -> int:
    gc.disable()  # almost all that is made lives to the end, so collecting it only costs time
    try:
        return _check(arguments)
    except BuildError as error:
        print(error, file=sys.stderr)
        return _USAGE
    finally:
        gc.freeze()
        gc.enable()


def _check(arguments: argparse.Namespace) -> int:
    rules = _rules(arguments.select or list(RULES), arguments.ignore)
    for path in arguments.paths:
        if not os.path.lexists(path):
            raise fail("there is no such file or folder", Location(path), "Correct the path.")
    if arguments.update_baseline and not arguments.baseline:
        raise fail("--update-baseline has no file to write", remedy="Add --baseline FILE.")
    baseline = arguments.baseline and Baseline(arguments.baseline, arguments.update_baseline)
    notes: list[Problem] = []
    files = find_files(arguments.paths, arguments.exclude, notes)
    found = [one for one in _findings(files, arguments, notes) if one.rule in rules]
    for note in dict.fromkeys(notes):
        print(note, file=sys.stderr)
    unread = {note.at.path for note in notes if note.at and _is_of_a_whole_file(note)}
    checked = set(files) - unread
    if arguments.update_baseline:
        reached = checked | {one.path for one in found}
        baseline.update(found, lambda path, rule: path in reached and rule in rules)
    fresh = [] if arguments.update_baseline else baseline.subtract(found) if baseline else found
    sys.stdout.write(FORMATS[arguments.format](fresh))
    sys.stdout.flush()
    known = f", and {len(found) - len(fresh)} in the baseline" if baseline else ""
    summary = f"Checked {_count(len(checked), 'file')}: {_count(len(fresh), 'finding')}{known}."
    print(summary, file=sys.stderr)
    return 1 if fresh else 0


def _is_of_a_whole_file(note: Problem) -> bool:
    return note.cause.startswith(DOES_NOT_RENDER) or not (note.at and note.at.line)


def _rules(selected: Sequence[str], ignored: Sequence[str]) -> set[str]:
    for name in (*selected, *ignored):
        if name not in RULES:
            raise unknown("rule", name, list(RULES))
    return set(selected) - set(ignored)


def _findings(
    files: Sequence[Path], arguments: argparse.Namespace, notes: list[Problem]
) -> list[Finding]:
    findings: list[Finding] = []
    headers: set[Path] = set()
    given, sources = set(files), [path for path in files if not is_template(path)]
    # A template's header means something only with the template's `defines` and `logical_warp`.
    for template in dict.fromkeys([*filter(is_template, files), *templates_around(sources)]):
        from ..check.templates import check_template  # which loads Jinja and YAML

        found, included = check_template(template, notes if template in given else [])
        wanted = (one for one in found if template in given or one.path in given)
        findings += (
            one for one in wanted if not is_excluded(one.path, template, arguments.exclude)
        )
        headers |= included
    return settle([*findings, *check_sources(sources, arguments.paths, headers, notes)], notes)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

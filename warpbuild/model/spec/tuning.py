"""Reads and writes <kernel>.tuned.yaml, which has the winners of `warpbuild tune`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import yaml

from ...base.errors import BuildError, Location, fail, unknown
from ...base.text import encode
from .. import limits
from ..expr import Needs, Value, spell
from ..targets import parse_target
from .keys import TunedRuleKeys, TuningKeys
from .scope import Scope, check_needs
from .types import Axis, Kernel, TunedRule, Tuning
from .yaml_reader import read_text, read_yaml

__all__ = ["read_tunings", "save_tuning"]

_HEADING = """\
# Written by `warpbuild tune`, which replaces one processor's part at a time. A call gets the
# variant of the first rule that fits it, or else what the template alone would choose.
"""


def _read_keys(path: Path) -> dict[str, TuningKeys]:
    """By processor."""
    if not os.path.lexists(path):
        return {}
    found: dict[str, TuningKeys] = {}
    for name, keys in read_yaml(read_text(path), path, dict[str, TuningKeys]).items():
        if (processor := parse_target(name).processor.name) in found:
            raise fail(f"the file has two parts for {processor}", name, "Keep one.")
        _check_count(keys, name)
        found[processor] = keys
    return found


def _check_count(keys: TuningKeys, at: Location | str) -> None:
    if len(keys.rules) > limits.TUNED_RULES:
        raise fail(f"more than {limits.TUNED_RULES} rules", at, "Tune at fewer shapes.")


def save_tuning(path: Path, processor: str, keys: TuningKeys) -> None:
    _check_count(keys, Location(path))
    parts = msgspec.json.encode(_read_keys(path) | {processor: keys}, enc_hook=str)
    ordered = dict(sorted(msgspec.json.decode(parts).items()))
    text = yaml.safe_dump(ordered, sort_keys=False, allow_unicode=True, width=1000)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_bytes(encode(_HEADING + text))
    partial.replace(path.resolve())


def read_tunings(kernel: Kernel, scopes: Sequence[Scope]) -> dict[str, Tuning]:
    """`scopes` has that of each case."""
    tunings = {}
    for processor, keys in _read_keys(kernel.tuning_file).items():
        try:
            rules = tuple(_rule(one, kernel, scopes) for one in keys.rules)
            tunings[processor] = Tuning(keys.fingerprint, rules, None)
        except BuildError as error:  # an edit of the template must not stop its build
            tunings[processor] = Tuning(keys.fingerprint, (), error.problems[0])
    return tunings


def _rule(keys: TunedRuleKeys, kernel: Kernel, scopes: Sequence[Scope]) -> TunedRule:
    words = {name: value for name, _, value in (word.partition("=") for word in keys.use.split())}
    if len(words) < len(keys.use.split()):
        raise fail("`use` gives a name twice", keys.use)
    names = [case.name for case in kernel.cases]
    if (name := words.pop("case", "")) not in names:
        raise unknown("case", name, names, keys.use)
    case, scope = kernel.cases[names.index(name)], scopes[names.index(name)]
    known = [axis.name for axis in (*case.axes, *case.tunables)]
    for word in words:
        if word not in known:
            raise unknown("axis or tunable", word, known, keys.use)
    if not case.tunables:
        raise fail("nothing is tunable in this rule's variant", keys.use)
    condition = scope.expression(keys.condition, "`if`")
    check_needs(condition, Needs.ARGUMENTS, "`if`", "")
    setting = _values(case.tunables, words, keys.use)
    return TunedRule(condition, case, _values(case.axes, words, keys.use), setting)


def _values(axes: Sequence[Axis], words: Mapping[str, str], at: str) -> dict[str, Value]:
    values = {}
    for axis in axes:
        listed = {spell(value): value for value in axis.values}
        if axis.name not in words:
            raise fail(f"`use` has no value for '{axis.name}'", at)
        if words[axis.name] not in listed:
            raise unknown(f"value of {axis.name}", words[axis.name], list(listed), at)
        values[axis.name] = listed[words[axis.name]]
    return values

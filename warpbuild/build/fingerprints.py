"""Digests of what the user wrote for a variant, which tell whether its tuning still holds.

They are stored in tuning files. So they cover nothing that warpbuild generates, and what they cover
must stay as it is. Comments, spacing and the other variants make no difference.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from ..base.text import decode, encode
from ..model.expr import Expression, spell
from ..model.unit import Unit, Variant
from .compile.headers import Headers, flags_as_source
from .cut.tokens import LITERAL
from .render.body import Body

__all__ = ["Fingerprints", "joint_fingerprint"]

_TOKEN = re.compile(
    rf"(?P<comment>//.*|(?s:/\*.*?\*/))|#\s*define\s+\w+\(?|{LITERAL}|\w+|[-+&|]{{2}}|\S"
)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:8]


def _tokens(code: str) -> str:
    return " ".join(match[0] for match in _TOKEN.finditer(code) if not match["comment"])


def _spaceless(rule: str) -> str:
    return "".join(rule.split())


def _texts(rules: Iterable[Expression | None]) -> list[str]:
    return [_spaceless(rule.text) if rule else "" for rule in rules]


def joint_fingerprint(fingerprints: Iterable[str]) -> str:
    return " ".join(sorted(set(fingerprints)))


class Fingerprints:
    def __init__(self, unit: Unit, root: Path) -> None:
        kernel, headers = unit.kernel, Headers()
        names = (name.strip("<>") for name in (*kernel.includes, *kernel.sources))
        directives = "".join(f'#include "{name}"\n' for name in names)
        flags = kernel.flags[unit.target.real.vendor]
        paths = headers.reachable(
            flags_as_source(flags) + encode(directives), root, kernel.include_dirs
        )
        self._body = Body(kernel)
        self._common = _digest(
            directives,
            sorted((path.name, _tokens(decode(headers.contents[path]))) for path in paths),
            [(argument.name, _spaceless(argument.declaration)) for argument in kernel.arguments],
            flags,
        )

    def of(self, variant: Variant) -> str:
        """Raises if the body cannot be rendered for it."""
        case = variant.case
        self._body.budget.reset()
        lines = self._body.render(variant.values, {step.name: step.name for step in case.steps})
        symbols = (
            symbol for rule in case.run_time_rules() for symbol in rule.dependencies().values()
        )
        named = {s.name: s.definition.text for s in symbols if s.role == "let" and s.definition}
        values = {**variant.values, **variant.setting}
        named |= {name: spell(v) for name, v in values.items() if not name.startswith("target.")}
        named |= {f"#{name}": spell(value) for name, value in variant.defines.items()}
        return _digest(
            self._common,
            _tokens("\n".join(line.text for line in lines)),
            [_texts(own) for own in (case.run_if, case.require, *(t.shape for t in case.tensors))],
            [
                [
                    step.name,
                    _texts(step.grid),
                    _texts(step.block),
                    _texts([step.shared, step.condition, step.repeat]),
                ]
                for step in case.steps
            ],
            sorted(
                (name, _spaceless(text)) for name, text in {**named, **case.cpp_constants}.items()
            ),
            [(entry.max_threads, entry.min_blocks) for entry in variant.entries],
        )

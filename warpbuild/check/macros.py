"""Which definitions of a macro hold at a line, and the value of an #if in each pass."""

from __future__ import annotations

import functools
import re

from ..base.text import decode
from .grammar import Node, parse, parts
from .numbers import (
    HARDWARE,
    UNKNOWN,
    Numbers,
    combine,
    everywhere,
    from_truth,
    join,
    literal,
    negate,
)
from .passes import EVERY, Predefined, by_family, predefined
from .source import Macro, Site, Source
from .vocabulary import LIBRARY_WIDTHS, names_bound, names_width

__all__ = ["Macros"]

_DEEPEST = 12
_TWINS = {"CUDA": "HIP", "HIP": "CUDA"}
_OPERATORS = {"and": "&&", "or": "||", "not": "!"}  # the grammar knows only the symbols in an #if
_SPELLED = re.compile(r"\b(?:and|or|not)\b")


@functools.lru_cache(8192)
def _condition(text: str) -> Node | None:
    text = _SPELLED.sub(lambda match: _OPERATORS[match[0]], " ".join(text.split()))
    root = parse(f"#if {text}\n#endif\n")
    directive = next(parts(root), None)
    return directive.child_by_field_name("condition") if directive and not root.has_error else None


def _spelling(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


class Macros:
    def __init__(self) -> None:
        self.by_name: dict[str, list[Macro]] = {}
        self.amd_switches: set[str] = set()  # of every file opened so far
        self.hip_guards: set[str] = set()  # that decide whether HIP's runtime is included
        self._known: dict[str, Numbers] = {}  # within one condition

    def add(self, macro: Macro) -> None:
        self.by_name.setdefault(macro.name, []).append(macro)
        macro.site.source.macros.append(macro)

    def visible(self, name: str, at: Site) -> list[tuple[Macro, int]]:
        """Each definition that may hold there, with the passes in which it may."""
        found = []
        for macro in self.by_name.get(name, ()):
            source = macro.site.source
            passes = at.source.visibility(source) & macro.passes
            if passes and (source is not at.source or macro.site.line <= at.line):
                rank = (not macro.is_default, source is at.source, source.order, macro.site.line)
                found.append((rank, macro, passes))
        found.sort(key=lambda item: item[0], reverse=True)
        result, undecided = [], EVERY
        for _, macro, passes in found:
            if macro.body is not None and passes & undecided:
                result.append((macro, passes & undecided))
            undecided &= ~(passes & macro.sure)
        return result

    def _predefined(self, name: str, source: Source) -> Predefined | None:
        """FOO_ENABLE_CUDA means NVIDIA alone in a project that has a FOO_ENABLE_HIP."""
        if name not in self.by_name and (family := by_family(name)):
            return family
        if name in self.hip_guards:
            return predefined(name, True) or predefined("USE_HIP", True)
        prefix, _, vendor = name.rpartition("_")
        if prefix and vendor in _TWINS and f"{prefix}_{_TWINS[vendor]}" in source.words:
            return predefined(f"USE_{vendor}", True)  # FOO_CUDA beside FOO_HIP
        twins = [name.replace("CUDA", word) for word in ("HIP", "ROCM") if name[:1] != "_"]
        is_ported = source.amd_switches or not self.amd_switches.isdisjoint(twins)
        is_compilers = name in ("__CUDACC__", "__CUDA__")  # which a HIP compiler does not define
        return predefined(name, bool(is_ported) or (is_compilers and source.is_hip))

    def defined(self, name: str, at: Site) -> Numbers:
        visible, known = self.visible(name, at), self._predefined(name, at.source)
        holds = sure = 0
        for macro, passes in visible:
            holds, sure = holds | passes, sure | passes & macro.sure
        if known and (not visible or name.startswith("__") or sure != holds):
            return from_truth(known.passes | known.perhaps | sure, EVERY & ~known.passes & ~sure)
        return from_truth(holds, EVERY & ~sure) if visible else UNKNOWN

    def condition(self, text: str, at: Site) -> Numbers:
        self._known.clear()
        return self._evaluate(_condition(text), at, 0)

    def _evaluate(self, node: Node | None, at: Site, depth: int) -> Numbers:
        if node is None or depth > _DEEPEST:
            return UNKNOWN
        field = node.child_by_field_name
        match node.type:
            case "number_literal":
                number, _ = literal(_spelling(node))
                return UNKNOWN if number is None else everywhere(number)
            case "identifier":
                if (name := _spelling(node)) not in self._known:
                    self._known[name] = UNKNOWN
                    self._known[name] = self._name(name, at, depth)
                return self._known[name]
            case "preproc_defined":
                return self.defined(_spelling(next(parts(node), None)), at)
            case "parenthesized_expression":
                return self._evaluate(next(parts(node), None), at, depth)
            case "unary_expression" if _spelling(field("operator")) == "!":
                return negate(self._evaluate(field("argument"), at, depth))
            case "binary_expression":
                left, right = (self._evaluate(field(side), at, depth) for side in ("left", "right"))
                return combine(_spelling(field("operator")), left, right)
            case "call_expression" if not any(parts(field("arguments"))):
                return self._evaluate(field("function"), at, depth)
        return UNKNOWN

    def _name(self, name: str, at: Site, depth: int) -> Numbers:
        if name in ("true", "false"):
            return everywhere(int(name == "true"))
        visible, known = self.visible(name, at), self._predefined(name, at.source)
        if not visible and not known:  # a width that the build sets is taken to be right
            is_width = name in LIBRARY_WIDTHS or (names_width(name) and not names_bound(name))
            return HARDWARE if is_width else UNKNOWN
        values = [
            (self._evaluate(_condition(macro.body or ""), at, depth + 1), passes)
            for macro, passes in visible
        ]
        if known:
            rest = EVERY
            for macro, passes in visible:
                rest &= ~(passes & macro.sure)
            values.append(({known.value: known.passes}, rest))
            values.append((UNKNOWN, known.perhaps & rest))
        defined = self.defined(name, at)
        return join([*values, (everywhere(0), defined.get(0, 0) | defined.get(None, 0))])

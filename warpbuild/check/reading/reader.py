"""Reads the definitions of a program, each once."""

from __future__ import annotations

import re
from contextlib import suppress

from ...base.errors import Location
from ..facts import Facts
from ..files import skipped
from ..grammar import Lines, Node, closing, parse, parts
from ..outline import Code, Definition, Names
from ..passes import CARDS, reaching
from ..program import Program
from ..source import Site, Source
from ..vocabulary import names_width
from .calls import read_function
from .frame import Context, Frame, Side, side_of

__all__ = ["Reader"]

_BUDGET = 5000  # macros can double a text at each level
_CALL = "int x = f"
_ATTRIBUTE = re.compile(r"\b(__launch_bounds__|[A-Z][A-Z0-9_]+)\s*\(")


class Reader:
    def __init__(self, program: Program, warp_size_is_constant: bool) -> None:
        self.context = Context(program, warp_size_is_constant)
        self._facts: dict[Definition, Facts] = {}

    def facts(self, item: Definition) -> Facts:
        if item not in self._facts:
            facts = self._facts[item] = Facts()
            self.context.budget = _BUDGET
            self.context.active.clear()
            try:
                self._read(item, facts)
            except RecursionError:
                at = Location(item.site.source.path, item.site.line)
                self.context.program.notes.append(skipped(at, "this definition nests too deeply"))
        return self._facts[item]

    def called_on(self, function: Definition | None) -> int:
        """The cards that come to it, of all that has been read. With no caller, any may."""
        return reaching(function, CARDS, lambda one: self.context.callers.get(one, {}).items())

    def read_widths(self, source: Source) -> None:
        """Looks up all that is named as a width, since its users may be in other files."""
        program = self.context.program
        names = set(filter(names_width, program.relevant_in.get(source, ())))
        last = {m.name: m for m in source.macros if m.name in names and m.body is not None}
        spellings: list[tuple[str, Names, Site]] = [(m.name, (), m.site) for m in last.values()]
        for item in program.definitions(source) if names else ():
            if item.name in names and item.kind in ("value", "function"):
                call = "()" if item.kind == "function" else ""
                spellings.append((item.name + call, item.scope, item.site))
        for text, scope, site in spellings:
            self.context.budget = _BUDGET
            self.context.active.clear()
            with suppress(RecursionError):  # it is named when its users are read
                frame, listed = self._snippet(f"({text})", site, scope)
                frame.evaluate(listed)

    def _snippet(self, arguments: str, at: Site, scope: Names) -> tuple[Frame, Node | None]:
        """Parses a list in parentheses, as if it stood in device code at that line."""
        text = f"{_CALL}{arguments};"
        code = Code(at.source, text, text, Lines(text, at.line))
        listed = parse(text).named_descendant_for_byte_range(len(_CALL), len(text) - 1)
        return Frame(self.context, code, scope, Side.DEVICE, Facts()), listed

    def _read(self, item: Definition, facts: Facts) -> None:
        is_function = item.kind == "function"
        side = side_of(item, self.context) if is_function else Side.EITHER
        passes = item.passes & (self.context.program.cards | ~CARDS)
        frame = Frame(self.context, item.code, item.scope, side, facts, passes)
        if is_function:
            self.context.active.add(item)
            read_function(frame, item, None, (), ())
            self._read_launch_bounds(frame, item)
        else:
            frame.evaluate(item.template)
            frame.evaluate(item.node)

    def _read_launch_bounds(self, frame: Frame, function: Definition) -> None:
        """They were blanked out of what the grammar saw, since it places them badly."""
        head, source = function.head, function.site.source
        body = function.node.child_by_field_name("body") or function.node
        for match in _ATTRIBUTE.finditer(head):
            start = body.start_byte - len(head) + match.start()
            macros = self.context.program.macros_named(match[1], function.site)
            is_bound = any("__launch_bounds__" in macro.words for macro, _ in macros)
            if not (is_bound or match[1] == "__launch_bounds__"):
                continue
            listed = head[match.end() - 1 : closing(head, match.end() - 1)]
            at = Site(source, function.code.lines.at(start))
            inner, arguments = self._snippet(listed, at, frame.scope)
            inner.variables, inner.passes, inner.facts = frame.variables, frame.passes, frame.facts
            for argument in parts(arguments):
                inner.need_constant(argument, inner.evaluate(argument), "`__launch_bounds__`")

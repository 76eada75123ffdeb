"""Reads the definitions of a program, each once."""

from __future__ import annotations

import functools
import re
from contextlib import suppress

from ...base.errors import Location
from ..facts import Facts
from ..files import skipped
from ..grammar import Lines, Node, closing, parse, parts
from ..outline import Code, Definition
from ..passes import CARDS
from ..program import Program
from ..source import Site, Source
from ..values import Origin
from ..vocabulary import names_width
from . import calls, declarations, names, operators, statements, storage, types
from .calls import read_function
from .counts import note_block
from .frame import Context, Frame, Handler, Side
from .sides import side_of

__all__ = ["Reader"]

_HANDLERS: dict[str, Handler] = {
    **calls.HANDLERS, **declarations.HANDLERS, **names.HANDLERS, **operators.HANDLERS,
    **statements.HANDLERS, **storage.HANDLERS, **types.HANDLERS,
}  # fmt: skip
_BUDGET = 5000  # macros can double a text at each level
_parse = functools.lru_cache(256)(parse)
_CALL = "int x = f"
_ATTRIBUTE = re.compile(r"\b(__launch_bounds__|__align__|alignas|[A-Z][A-Z0-9_]+)\s*\(")


class Reader:
    def __init__(self, program: Program, warp_size_is_constant: bool) -> None:
        self._context = Context(program, _HANDLERS, warp_size_is_constant)
        self._facts: dict[Definition, Facts] = {}

    @property
    def origins(self) -> list[Origin]:
        return list(self._context.widths.origins.values())

    def facts(self, item: Definition) -> Facts:
        if item not in self._facts:
            facts = self._facts[item] = Facts()
            self._context.budget = _BUDGET
            self._context.active.clear()
            try:
                self._read(item, facts)
            except RecursionError:
                at = Location(item.site.source.path, item.site.line)
                self._context.program.notes.append(skipped(at, "this definition nests too deeply"))
        return self._facts[item]

    def called_on(self, function: Definition | None) -> int:
        """The cards that come to it, of all that has been read. With no caller, any may."""
        found, best, pending = 0, {function: CARDS}, [function]
        while pending and found != CARDS:
            current = pending.pop()
            callers = self._context.callers.get(current, {}) if current else {}
            if callers.keys() <= {current}:
                found |= best[current]
            for caller, cards in callers.items():
                if (cards := cards & best[current]) & ~best.get(caller, 0):
                    best[caller] = best.get(caller, 0) | cards
                    pending.append(caller)
        return found or CARDS

    def read_widths(self, source: Source) -> None:
        """Looks up all that is named as a width, since its users may be in other files."""
        program = self._context.program
        if not (names := set(filter(names_width, program.relevant_in(source)))):
            return
        last = {m.name: m for m in source.macros if m.name in names and m.body is not None}
        spellings: list[tuple[str, tuple[str, ...], Site]] = [
            (m.name + "()" * (m.parameters == ()), (), m.site) for m in last.values()
        ]
        spellings += [
            (item.name + "()" * (item.kind == "function"), item.scope, item.site)
            for item in program.definitions(source)
            if item.name in names and item.kind in ("value", "function")
        ]
        for text, scope, site in spellings:
            self._context.budget = _BUDGET
            self._context.active.clear()
            with suppress(RecursionError):  # it is named when its users are read
                frame, arguments = self._snippet(f"({text})", site, scope, Facts())
                for argument in arguments:
                    frame.evaluate(argument)

    def _snippet(
        self, arguments: str, at: Site, scope: tuple[str, ...], facts: Facts
    ) -> tuple[Frame, list[Node]]:
        """Parses a list in parentheses, as if it stood in device code at that line."""
        text = f"{_CALL}{arguments};"
        code = Code(at.source, text, text, Lines(text, at.line))
        listed = _parse(text).named_descendant_for_byte_range(len(_CALL), len(text) - 1)
        return Frame(self._context, code, scope, Side.DEVICE, facts), list(parts(listed))

    def _read(self, item: Definition, facts: Facts) -> None:
        is_function = item.kind == "function"
        side = side_of(item, self._context) if is_function else Side.EITHER
        passes = item.passes & (self._context.program.cards | ~CARDS)
        frame = Frame(self._context, item.code, item.scope, side, facts, passes)
        if is_function:
            self._context.active.add(item)
            read_function(frame, item)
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
            macros = self._context.program.macros_named(match[1], function.site)
            is_bound = any("__launch_bounds__" in macro.words for macro, _ in macros)
            if not (is_bound or match[1] == "__launch_bounds__"):
                continue
            listed = head[match.end() - 1 : closing(head, match.end() - 1)]
            at = Site(source, function.code.lines.at(start))
            inner, arguments = self._snippet(listed, at, frame.scope, frame.facts)
            inner.variables, inner.passes = frame.variables, frame.passes
            for argument in arguments:
                value = inner.evaluate(argument)
                inner.need_constant(argument, value, "`__launch_bounds__`")
                if argument == arguments[0]:
                    note_block(inner, argument, [value])
                frame.facts.most_threads = frame.facts.most_threads or value

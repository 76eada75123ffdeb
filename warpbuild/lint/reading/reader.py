"""Reads the definitions of a program, each once."""

from __future__ import annotations

import re

from ...errors import Location
from ..facts import Facts
from ..files import skipped
from ..grammar import Lines, closing, parse, parts
from ..outline import Code, Definition
from ..passes import CARDS
from ..program import Program
from ..values import Origin
from . import calls, declarations, names, operators, statements, storage, types
from .calls import read_function
from .frame import Context, Frame, Handler, Side
from .sides import side_of

__all__ = ["Reader"]

_HANDLERS: dict[str, Handler] = {
    **calls.HANDLERS, **declarations.HANDLERS, **names.HANDLERS, **operators.HANDLERS,
    **statements.HANDLERS, **storage.HANDLERS, **types.HANDLERS,
}  # fmt: skip
_BUDGET = 5000  # macros can double a text at each level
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
            text = f"int x = f{head[match.end() - 1 : closing(head, match.end() - 1)]};"
            code = Code(source, text, text, Lines(text, source.lines.at(start)))
            inner = Frame(self._context, code, frame.scope, Side.DEVICE, frame.facts, frame.passes)
            inner.variables, node = frame.variables, parse(text)
            lists = node.named_descendant_for_byte_range(len("int x = f"), len(text) - 1)
            for argument in parts(lists):
                value = inner.evaluate(argument)
                inner.need_constant(argument, value, "`__launch_bounds__`")
                frame.facts.most_threads = frame.facts.most_threads or value

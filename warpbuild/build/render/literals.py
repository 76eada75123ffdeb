"""Keeps the C type of a number that is written in Jinja, as in {% set mask = 0xffffffff %}."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.lexer import TOKEN_INTEGER, Token, TokenStream
from jinja2.visitor import NodeTransformer

from ...model.expr import Integer, read_number
from .filters import filtered

__all__ = ["TypedLiterals", "keep_types"]


class TypedLiterals(Extension):
    """Jinja's tokens hold only a number's value, so its spelling is taken from the source."""

    def __init__(self, environment: jinja2.Environment) -> None:
        super().__init__(environment)
        environment.filters["wb_number"] = read_number
        self._source = ""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        self._source = source
        return source

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        lexed = self.environment.lex(self._source)
        spellings = (text for _, kind, text in lexed if kind == TOKEN_INTEGER)
        for token in stream:
            value = token.value
            if token.type == TOKEN_INTEGER and not (spelling := next(spellings)).isdecimal():
                with suppress(ValueError):  # Jinja's integers may be wider than C's
                    value = read_number(spelling)  # type: ignore[assignment]
            yield token._replace(value=value)


def keep_types(tree: nodes.Template) -> None:
    """Jinja would compile a typed number to a plain one, so it is read again when rendering."""
    _Reread().visit(tree)


class _Reread(NodeTransformer):
    def visit_Const(self, node: nodes.Const) -> nodes.Node:
        if not isinstance(node.value, Integer):
            return node
        spelling = nodes.Const(repr(node.value), lineno=node.lineno, environment=node.environment)
        return filtered(spelling, "wb_number")

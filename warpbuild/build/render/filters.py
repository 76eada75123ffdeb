"""How the guards put their checks into a parsed template."""

from __future__ import annotations

from jinja2 import nodes

__all__ = ["filtered"]


def filtered(value: nodes.Expr, name: str, *arguments: nodes.Expr) -> nodes.Filter:
    """The node of `value | name(arguments)`."""
    node = nodes.Filter(value, name, list(arguments), [], None, None, lineno=value.lineno)
    for part in (node, *arguments):
        part.environment = value.environment
    return node

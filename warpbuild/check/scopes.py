"""Chooses among the definitions of a name, roughly as C++ would."""

from __future__ import annotations

from .outline import Definition, path_of
from .program import Program
from .source import Source

__all__ = ["Found", "look_up"]

Found = list[tuple[Definition, int]]  # each with the passes that see it

_FOREIGN = frozenset(("std", "cub", "hipcub", "thrust", "wb", "cg", "cooperative_groups"))


def look_up(
    program: Program, path: tuple[str, ...], kind: str, scope: tuple[str, ...], source: Source
) -> Found:
    key = path, kind, scope, source
    if (found := program.looked_up.get(key)) is None:
        found = program.looked_up[key] = _look_up(program, *key)
    return found


def _look_up(
    program: Program, path: tuple[str, ...], kind: str, scope: tuple[str, ...], source: Source
) -> Found:
    found = [pair for pair in program.named(path[-1], source) if pair[0].kind == kind]
    if not found:
        return []
    if len(path) > 1:
        return _member(program, found, path[-2], scope, source)
    for depth in range(len(scope), -1, -1):
        if here := [pair for pair in found if pair[0].scope == scope[:depth]]:
            return _nearest(here, source)
        if depth and (inherited := _in_family(program, found, scope[depth - 1], scope, source)):
            return inherited
    return _one_scope([pair for pair in found if not pair[0].in_class])  # by a `using`


def _nearest(found: Found, source: Source) -> Found:
    """Headers that are never used together may define the same name."""
    own = [pair for pair in found if pair[0].site.source is source]
    return own if own and found[0][0].kind != "function" else found


def _one_scope(found: Found) -> Found:
    return found if len({item.scope for item, _ in found}) == 1 else []


def _member(
    program: Program, found: Found, owner: str, scope: tuple[str, ...], source: Source
) -> Found:
    if members := _in_family(program, found, owner, scope, source):
        return members
    if enumerators := [pair for pair in found if pair[0].node.type == "enumerator"]:
        return _one_scope(enumerators)
    if owner in _FOREIGN or any(item.kind == "class" for item, _ in program.named(owner, source)):
        return []
    # A template's parameter, or a namespace's alias: its name is evidence only if it is rare.
    return _one_scope(found) if len(found[0][0].name) > len("value") else []


def _in_family(
    program: Program, found: Found, owner: str, scope: tuple[str, ...], source: Source
) -> Found:
    """Members of a class or namespace, through its aliases and bases."""
    family = [owner]
    for name in family:
        if members := [pair for pair in found if pair[0].scope[-1:] == (name,)]:
            near = [
                pair for pair in members if pair[0].scope[:-1] == scope[: len(pair[0].scope) - 1]
            ]
            return near or members
        relatives = [item for item, _ in program.named(name, source)]
        for item in relatives if len(family) < 8 else ():
            if item.kind == "class":
                family += [base for base in item.bases if base not in family]
            elif item.kind == "type" and (
                not item.in_class or item.scope == scope[: len(item.scope)]
            ):
                target = path_of(item.code.of(item.node.child_by_field_name("type")))[-1]
                family += [target] if target not in family else []
    return []

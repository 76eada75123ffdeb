"""Reads a file's directives for all passes at once. No branch is dropped, and no macro expanded."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .grammar import blank
from .macros import Macros
from .numbers import UNKNOWN, Numbers, everywhere, negate, truth
from .passes import EVERY, predefined
from .source import Branch, Macro, Site, Source

__all__ = ["Include", "add_include", "preprocess"]

# A header's name, whether it is quoted, and the passes that include it.
Include = tuple[str, bool, int]

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\[ \t]*\n|[^\n])*)", re.MULTILINE)
_CONTINUATION = re.compile(r"\\(?=[ \t]*\n)")
_HEADER = re.compile(r'[ \t]*(["<])([^">\n\0]+)[">]')
_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_NOT_DEFINED = re.compile(r"!\s*defined[\s(]*(\w+)[\s)]*")


def add_include(source: Source, header: Source, passes: int) -> None:
    header.includers.append((source, passes))
    for seen, files in list(header.sees.items()):
        if seen & passes:
            source.sees[seen & passes] = source.sees.get(seen & passes, 0) | files


def preprocess(source: Source, macros: Macros) -> Iterator[Include]:
    """Pauses at each #include, for the caller to read the header and `add_include` it."""
    code, branch = source.code, None
    pieces, position = [], 0
    directives = list(_DIRECTIVE.finditer(code))
    for index, match in enumerate(directives):
        keyword, rest = match[1], _CONTINUATION.sub(" ", match[2])
        at = Site(source, source.lines.at(match.start()))
        pieces += [code[position : match.start()], blank(match[0])]
        position = match.end()
        passes = branch.passes if branch else EVERY
        if keyword in ("if", "ifdef", "ifndef"):
            condition = _spelled_out(keyword, rest)
            ahead = (later[0] for later in directives[index + 1 : index + 2])
            source.groups.append([])
            holds = _holds(condition, next(ahead, ""), at, macros)
            branch = _open(at, condition, holds, branch, source.groups[-1], match.end())
        elif keyword in ("elif", "elifdef", "elifndef", "else") and branch:
            branch.end = match.start()
            condition = "" if keyword == "else" else _spelled_out(keyword[2:], rest)
            holds = _holds(condition, "", at, macros) if condition else everywhere(1)
            branch = _open(at, condition, holds, branch.parent, branch.group, match.end())
        elif keyword == "endif" and branch:
            branch.end, branch = match.start(), branch.parent
            source.enter(at.line, branch)
        elif keyword in ("define", "undef") and passes and (found := _DEFINITION.match(rest)):
            name, listed, body = found.groups()
            parameters = None if listed is None else tuple(re.findall(r"[\w.]+", listed))
            body = "\n" * rest.count("\n", 0, found.start(3)) + body
            guard = _NOT_DEFINED.fullmatch(branch.condition) if branch else None
            is_default = bool(guard and guard[1] == name)
            body = body if keyword == "define" else None
            macros.add(Macro(name, parameters, body, at, branch, is_default))
        elif keyword == "include" and passes and (found := _HEADER.match(source.raw, match.end(1))):
            yield found[2], found[1] == '"', passes
    while branch:  # an #endif is missing
        branch.end, branch = len(code), branch.parent
    source.code = "".join([*pieces, code[position:]])


def _spelled_out(keyword: str, rest: str) -> str:
    rest = rest.strip()
    return {"ifdef": f"defined({rest})", "ifndef": f"!defined({rest})"}.get(keyword, rest)


def _holds(condition: str, next_directive: str, at: Site, macros: Macros) -> Numbers:
    if guard := _NOT_DEFINED.fullmatch(condition):
        name = guard[1]
        # An include guard, or a default that the command line is taken not to override.
        is_new = not macros.visible(name, at) and not predefined(name, True)
        if is_new and re.findall(r"\w+", next_directive)[:2] == ["define", name]:
            return everywhere(1)
        return negate(macros.defined(name, at))
    try:
        return macros.condition(condition, at)
    except RecursionError:
        return UNKNOWN


def _open(
    at: Site, condition: str, holds: Numbers, parent: Branch | None, group: list[Branch], start: int
) -> Branch:
    may, may_not = truth(holds)
    passes, sure = may & (parent.passes if parent else EVERY), EVERY & ~may_not
    for earlier in group:
        passes &= ~earlier.decides
        sure &= ~earlier.passes
    branch = Branch(at.line, condition, passes, sure, EVERY & ~may_not, parent, group, start)
    group.append(branch)
    at.source.enter(at.line, branch)
    return branch

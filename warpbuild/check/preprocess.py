"""Reads a file's directives for all passes at once. No branch is dropped, and no macro expanded."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from ..base.text import decode
from .grammar import Node, blank, parse, parts
from .numbers import HARDWARE, UNKNOWN, Numbers, combine, from_truth, join, literal, negate, truth
from .passes import EVERY, Predefined, by_family, predefined, union
from .source import Branch, Macro, Site, Source
from .vocabulary import LIBRARY_WIDTHS, names_bound, names_width

__all__ = ["Include", "Macros", "add_include", "preprocess"]

# A header's name, whether it is quoted, and the passes that include it.
Include = tuple[str, bool, int]

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\[ \t]*\n|[^\n])*)", re.MULTILINE)
_CONTINUATION = re.compile(r"\\(?=[ \t]*\n)")
_HEADER = re.compile(r'[ \t]*(["<])([^">\n\0]+)[">]')
_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_NOT_DEFINED = re.compile(r"!\s*defined[\s(]*(\w+)[\s)]*")
_DEEPEST = 12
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
        twins = [name.replace("CUDA", word) for word in ("HIP", "ROCM") if name[:1] != "_"]
        is_ported = source.amd_switches or not self.amd_switches.isdisjoint(twins)
        return predefined(name, bool(is_ported))

    def defined(self, name: str, at: Site) -> Numbers:
        visible, known = self.visible(name, at), self._predefined(name, at.source)
        holds = union(passes for _, passes in visible)
        sure = union(passes & macro.sure for macro, passes in visible)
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
                return UNKNOWN if number is None else {number: EVERY}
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
            return {int(name == "true"): EVERY}
        visible, known = self.visible(name, at), self._predefined(name, at.source)
        if not visible and not known:  # a width that the build sets is taken to be right
            is_width = name in LIBRARY_WIDTHS or (names_width(name) and not names_bound(name))
            return HARDWARE if is_width else UNKNOWN
        values = [
            (self._evaluate(_condition(macro.body or ""), at, depth + 1), passes)
            for macro, passes in visible
        ]
        if known:
            rest = EVERY & ~union(passes & macro.sure for macro, passes in visible)
            values += [({known.value: known.passes}, rest), (UNKNOWN, known.perhaps & rest)]
        defined = self.defined(name, at)
        return join([*values, ({0: EVERY}, defined.get(0, 0) | defined.get(None, 0))])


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
            holds = _holds(condition, "", at, macros) if condition else {1: EVERY}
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
            return {1: EVERY}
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

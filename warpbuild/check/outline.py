"""Lists what a file defines outside its functions, and the functions themselves."""

from __future__ import annotations

import functools
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from .grammar import Lines, Node, parse, parts, split_words
from .lazy import Lazy
from .macros import Macros
from .source import Site, Source
from .views import views, without_qualifiers

__all__ = ["LONGEST_FOLLOWED", "Code", "Definition", "declared", "may_define", "outline", "path_of"]

LONGEST_FOLLOWED = 6000  # characters of a function into which calls are followed

_MOST_ARGUMENTS = 256
_NAMES = frozenset((
    "identifier", "field_identifier", "type_identifier", "qualified_identifier", "operator_name",
    "destructor_name", "template_function", "template_method", "operator_cast", "primitive_type",
))  # fmt: skip
_CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_IN_WORD = re.compile(r"\w")
_BEFORE_DEFINED = re.compile(r"[\w>*&}]")
_AFTER_DEFINED = re.compile(r"\s*(?:[=({\[;<,]|:[^:]|final\b)")
_DEFINES_FUNCTION = re.compile(
    r"\s*(?!(?:do|if|for|while|switch|else|case|try)\b)\w+[\s<][^{};]*\)[\s\w]*\{"
)
_PASTE = re.compile(r"\s*##\s*|#(?=\s*\w)")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")


@dataclass(eq=False)
class Code:
    """Parsed text: a view of a file, or the body of one of its macros."""

    source: Source
    text: str
    qualified: str  # the same, before its qualifiers were blanked out
    lines: Lines

    def of(self, node: Node | None) -> str:
        return "" if node is None else self.text[node.start_byte : node.end_byte]

    @property
    def is_whole_file(self) -> bool:
        return self.lines is self.source.lines

    def site(self, node: Node) -> Site:
        lines = self.lines  # as Lines.at, but without a call: nothing is asked more often
        return Site(self.source, bisect_right(lines.starts, node.start_byte) + lines.above)

    def head(self, start: int, end: int) -> str:
        """What stands between the last statement or brace before `start`, and `end`."""
        nearest = max(0, start - 400)
        find = self.text.rfind
        opening = max(
            find(";", nearest, start), find("{", nearest, start), find("}", nearest, start)
        )
        return self.qualified[max(opening + 1, nearest) : end]


@dataclass(eq=False)
class Definition:
    kind: str  # value, type, class, function, or code that defines no name
    name: str
    scope: tuple[str, ...]
    code: Code
    node: Node
    site: Site
    in_class: bool = False
    template: Node | None = None  # its parameters
    bases: tuple[str, ...] = ()
    placeholders: tuple[str, ...] = ()  # the parameters of the macro that defines it

    @Lazy
    def head(self) -> str:
        """Of a function: all above its body, qualifiers included."""
        body = self.node.child_by_field_name("body") or self.node
        return self.code.head(self.node.start_byte, body.start_byte)

    @Lazy
    def words(self) -> frozenset[str]:
        if self.kind == "class":
            return frozenset()
        head = self.head if self.kind == "function" else self.code.of(self.template)
        return frozenset(split_words(f"{head} {self.code.of(self.node)}"))

    @Lazy
    def parameters(self) -> Node | None:
        _, around = declared(self.node.child_by_field_name("declarator"))
        return next(filter(None, (part.child_by_field_name("parameters") for part in around)), None)

    @Lazy
    def arity(self) -> range:
        """How many arguments a call may have."""
        is_void = self.code.of(self.parameters).replace(" ", "") == "(void)"
        kinds = [] if is_void else [parameter.type for parameter in parts(self.parameters)]
        most = _MOST_ARGUMENTS if "variadic_parameter_declaration" in kinds else len(kinds)
        return range(kinds.count("parameter_declaration"), most + 1)

    @Lazy
    def can_carry(self) -> bool:
        """Whether a width or a warp operation can reach other code through its name."""
        if self.kind != "function":
            declarator = self.node.child_by_field_name("declarator")
            return bool(self.name) and not (declarator and declarator.type == "function_declarator")
        if "__global__" in self.words:
            return True
        launches = "<<<" in self.code.of(self.node) or "hipLaunchKernelGGL" in self.words
        is_plain = self.name.isidentifier() and self.scope[-1:] != (self.name,)
        return is_plain and not launches and self.size <= LONGEST_FOLLOWED

    @property
    def passes(self) -> int:
        return self.site.source.passes_at(self.site.line)

    @property
    def is_in_macro(self) -> bool:
        return not self.code.is_whole_file

    @property
    def size(self) -> int:
        return self.node.end_byte - self.node.start_byte


@functools.lru_cache(16384)
def path_of(name: str) -> tuple[str, ...]:
    """The parts of a qualified name, without template arguments."""
    if name.isidentifier():
        return (name,)
    count = int("<" in name)
    while count:
        name, count = _TEMPLATE_ARGUMENTS.subn("", name)
    words = (part.split() for part in name.split("::"))
    return tuple(part[-1] for part in words if part) or ("",)


def may_define(code: str, name: str) -> bool:
    """False if the name is only ever used, which is cheaper to tell than to parse the file."""
    start = code.find(name)
    while start >= 0:
        end = start + len(name)
        before, after = code[max(0, start - 80) : start], code[end : end + 40]
        is_whole = not _IN_WORD.match(before[-1:]) and not _IN_WORD.match(after)
        if is_whole and (_AFTER_DEFINED.match(after) or not after.strip()):
            last = before.rstrip()
            follows_type = _BEFORE_DEFINED.match(last[-1:]) and not last.endswith(("return", "->"))
            is_listed = last[-1:] in ",{" and after.lstrip()[:1] == "="  # an enumerator
            if follows_type or is_listed or (last.endswith("::") and after.lstrip()[:1] in "=("):
                return True
        start = code.find(name, end)
    return False


def declared(declarator: Node | None) -> tuple[Node | None, list[Node]]:
    """A declarator's name, and the declarators around it, from the outside in."""
    around = []
    while declarator is not None and declarator.type not in _NAMES:
        around.append(declarator)
        declarator = declarator.child_by_field_name("declarator") or next(parts(declarator), None)
    return declarator, around


def outline(source: Source, macros: Macros) -> list[Definition]:
    found: dict[tuple[str, int, str], Definition] = {}
    for qualified, text in views(source, macros):
        code = Code(source, text, qualified, source.lines)
        root = parse(text)
        source.has_errors |= root.has_error
        for item in _within(root, code, (), False):
            found.setdefault((item.name, item.node.start_byte, code.of(item.node)), item)
    return [*found.values(), *_in_macros(source, macros)]


def _in_macros(source: Source, macros: Macros) -> Iterator[Definition]:
    """The functions that macros define. They get no name, so no call is followed into them."""
    for macro in source.macros:
        if macro.body and "{" in macro.body and _DEFINES_FUNCTION.match(macro.body):
            body = _PASTE.sub(lambda match: "\n" * match[0].count("\n"), macro.body)
            text = without_qualifiers(body, source, macros)
            code = Code(source, text, body, Lines(text, macro.site.line))
            for item in _within(parse(text), code, (), False):
                if item.kind == "function" and item.name:
                    item.name, item.placeholders = "", macro.parameters or ()
                    yield item


def _within(node: Node, code: Code, scope: tuple[str, ...], in_class: bool) -> Iterator[Definition]:
    for child in node.named_children:
        yield from _definitions(child, code, scope, in_class)


def _definitions(
    node: Node, code: Code, scope: tuple[str, ...], in_class: bool, template: Node | None = None
) -> Iterator[Definition]:
    def define(kind: str, name: Node | None, at: Node = node) -> Definition:
        *outer, last = path_of(code.of(name))
        within = in_class or bool(outer)
        return Definition(kind, last, (*scope, *outer), code, node, code.site(at), within, template)

    kind, field = node.type, node.child_by_field_name
    if kind == "namespace_definition" and (body := field("body")):
        inner = path_of(code.of(field("name"))) if field("name") else ()
        yield from _within(body, code, (*scope, *inner), False)
    elif kind in ("linkage_specification", "declaration_list", "friend_declaration", "ERROR"):
        yield from _within(node, code, scope, in_class)
    elif kind == "template_declaration":
        for child in node.named_children[1:]:
            yield from _definitions(child, code, scope, in_class, field("parameters"))
    elif kind in _CLASSES:
        if body := field("body"):
            item = define("class", field("name"))
            clauses = [child for child in parts(node) if child.type == "base_class_clause"]
            item.bases = tuple(path_of(code.of(b))[-1] for c in clauses for b in parts(c))
            yield item
            for header in filter(None, (template, *clauses)):
                yield Definition("code", "", scope, code, header, code.site(header))
            yield from _within(body, code, (*item.scope, item.name), True)
    elif kind == "enum_specifier":
        is_scoped = re.match(r"enum\s+(class|struct)\b", code.of(node))
        for enumerator in parts(field("body")):
            item = define("value", enumerator.child_by_field_name("name"), enumerator)
            item.node = enumerator
            if is_scoped:
                item.scope, item.in_class = (*scope, code.of(field("name"))), True
            yield item
    elif kind == "function_definition":
        name, around = declared(field("declarator"))
        if any(part.type == "function_declarator" for part in around) or not field("body"):
            yield define("function", name)
        else:  # a class or namespace behind a macro that is not known
            yield from _within(field("body") or node, code, (*scope, code.of(name)), in_class)
    elif kind == "compound_statement":  # the body of a function whose head did not parse
        yield define("function", None)
    elif kind == "alias_declaration":
        yield define("type", field("name"))
    elif kind in ("declaration", "field_declaration", "type_definition"):
        if (specifier := field("type")) and specifier.child_by_field_name("body"):
            yield from _definitions(specifier, code, scope, in_class)
        for declarator in node.children_by_field_name("declarator"):
            name, _ = declared(declarator)
            at = declarator.child_by_field_name("value") or field("default_value") or node
            yield define("type" if kind == "type_definition" else "value", name, at)
    elif kind.endswith(("statement", "expression", "static_assert_declaration", "instantiation")):
        yield define("code", None)

"""Lists what a file defines outside its functions, and the functions themselves.

The grammar is given views of the file, in which nothing moves. The arms of an #if that hold whole
statements are all kept, one below the other. Where they hold fragments, each view keeps one.
Qualifiers, and macros for them, are blanked out.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .grammar import WORD, Lines, Node, blank, closing, parse, parts, split_words, word_set
from .passes import AMD_CARDS, CARDS, LANES, NVIDIA_CARDS
from .preprocess import Macros
from .source import Branch, Site, Source

__all__ = [
    "LONGEST_FOLLOWED",
    "Code",
    "Definition",
    "Names",
    "declared",
    "may_define",
    "outline",
    "path_of",
]

Names = tuple[str, ...]  # the parts of a scope, or of a qualified name

LONGEST_FOLLOWED = 6000  # characters of a function into which calls are followed

_MOST_ARGUMENTS = 256
_NAMES = word_set("""
    identifier field_identifier type_identifier qualified_identifier operator_name destructor_name
    template_function template_method operator_cast primitive_type
""")
_CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_MATRIX_INSTRUCTIONS = {
    r"\b(?:w?mma\.|wgmma\.|ldmatrix\.|tcgen05\.|nvcuda::wmma)": NVIDIA_CARDS,
    r"__builtin_amdgcn_s?mfma|\bv_mfma_": LANES[64],
    r"__builtin_amdgcn_s?wmma": LANES[32],
}
_MATRIX = re.compile("|".join(_MATRIX_INSTRUCTIONS))
_BEFORE_DEFINED = re.compile(r"(?:\w(?<!return)\s|(?<!-)>|[*&{},]|::)\s*\Z")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_MOST_VIEWS = 4
_QUALIFIERS = word_set("""
    __device__ __host__ __global__ __forceinline__ __forceinline __noinline__ __inline__
    __restrict__ __restrict __constant__ __managed__ __grid_constant__ WB_BODY WB_INLINE
""")
_WITH_ARGUMENTS = word_set("""
    __launch_bounds__ __align__ alignas __attribute__ __declspec _Pragma __cluster_dims__
    __maxnreg__ WB_ENTRY
""")
_SPECIFIERS = frozenset(("static", "inline", "extern", "constexpr", "void", "nodiscard"))
_CANDIDATE = re.compile(r"[_A-Za](?<!\w.)(?:(?<=_)\w+|(?<!a)[A-Z0-9_]{2,}|lignas)\b", re.ASCII)
_LOOKS_LIKE_QUALIFIER = re.compile(
    r"DEVICE|HOST|INLINE|GLOBAL|LAMBDA|RESTRICT|LAUNCH_BOUNDS|UNROLL|NAMESPACE"
    r"|_(API|EXPORT|FUNC|FUNCTION|KERNEL|HD|ATTR|UNUSED)$"
)
_BEFORE_A_DECLARATION = re.compile(r"\s+[A-Za-z_]|\s*[}\[]")
_CALL = re.compile(r"\w\s*\(")
_OPENS = re.compile(r"\s*\(")
_WORTH_A_VIEW = re.compile(r"\b(32|64)|warp|wave|lane|shfl|ballot|mask", re.IGNORECASE)
_JINJA_TAG = re.compile(r"\{%.{0,2000}?%\}|\{#.{0,2000}?#\}", re.DOTALL)
_JINJA_VALUE = re.compile(r"\{\{[^{}\n]*\}\}")


@dataclass(eq=False)
class Code:
    """Parsed text: a view of a file, or the body of one of its macros."""

    source: Source
    text: str
    qualified: str  # the same, before its qualifiers were blanked out
    lines: Lines

    def of(self, node: Node | None, field: str = "") -> str:
        """The text of a node, or of one of its fields."""
        node = node.child_by_field_name(field) if node and field else node
        return "" if node is None else self.text[node.start_byte : node.end_byte]

    def site(self, node: Node) -> Site:
        return Site(self.source, self.lines.at(node.start_byte))

    def head(self, start: int, end: int) -> str:
        """What stands between the last statement or brace before `start`, and `end`."""
        nearest = max(0, start - 400)
        opening = max(self.text.rfind(mark, nearest, start) for mark in ";{}")
        return self.qualified[max(opening + 1, nearest) : end]


@dataclass(eq=False)
class Definition:
    kind: str  # value, type, class, function, or code that defines no name
    name: str
    scope: Names
    code: Code
    node: Node
    site: Site
    in_class: bool = False
    template: Node | None = None  # its parameters

    @functools.cached_property
    def head(self) -> str:
        """Of a function: all above its body, qualifiers included."""
        body = self.node.child_by_field_name("body") or self.node
        return self.code.head(self.node.start_byte, body.start_byte)

    @functools.cached_property
    def words(self) -> frozenset[str]:
        if self.kind == "class":
            return frozenset()
        head = self.head if self.kind == "function" else self.code.of(self.template)
        return frozenset(split_words(f"{head} {self.code.of(self.node)}"))

    @functools.cached_property
    def parameters(self) -> Node | None:
        _, around = declared(self.node.child_by_field_name("declarator"))
        return next(filter(None, (part.child_by_field_name("parameters") for part in around)), None)

    @functools.cached_property
    def arity(self) -> range:
        """How many arguments a call may have."""
        is_void = self.code.of(self.parameters).replace(" ", "") == "(void)"
        kinds = [] if is_void else [parameter.type for parameter in parts(self.parameters)]
        most = _MOST_ARGUMENTS if "variadic_parameter_declaration" in kinds else len(kinds)
        return range(kinds.count("parameter_declaration"), most + 1)

    @functools.cached_property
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

    @functools.cached_property
    def cards(self) -> int:
        """That can run a function. Matrix instructions are defined on a fixed number of lanes."""
        source, cards = self.site.source, CARDS
        text = source.raw[self.node.start_byte : self.node.end_byte]
        for number, line in enumerate(text.split("\n") if _MATRIX.search(text) else ()):
            for pattern, allowed in _MATRIX_INSTRUCTIONS.items():
                if re.search(pattern, line.partition("//")[0]):
                    cards &= allowed | ~source.passes_at(self.site.line + number)
        return cards

    @property
    def passes(self) -> int:
        return self.site.source.passes_at(self.site.line)

    @property
    def size(self) -> int:
        return self.node.end_byte - self.node.start_byte


@functools.lru_cache(16384)
def path_of(name: str) -> Names:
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
    for match in re.finditer(rf"{re.escape(name)}\b\s*(?:[=({{\[;<,]|:[^:]|final\b)", code):
        if _BEFORE_DEFINED.search(code, max(0, match.start() - 80), match.start()):
            return True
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
    for qualified, text in _views(source, macros):
        code = Code(source, text, qualified, source.lines)
        root = parse(text)
        source.has_errors |= root.has_error
        for item in _within(root, code, (), False):
            found.setdefault((item.name, item.node.start_byte, code.of(item.node)), item)
    return list(found.values())


def _within(node: Node, code: Code, scope: Names, in_class: bool) -> Iterator[Definition]:
    for child in node.named_children:
        yield from _definitions(child, code, scope, in_class)


def _definitions(
    node: Node, code: Code, scope: Names, in_class: bool, template: Node | None = None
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


def _views(source: Source, macros: Macros) -> Iterator[tuple[str, str]]:
    """Each view with its qualifiers, and without."""
    code = source.code
    if "{%" in code:  # a source that another tool renders
        code = _JINJA_TAG.sub(lambda match: blank(match[0]), code)
        code = _JINJA_VALUE.sub(lambda match: "j" * len(match[0]), code)
    dead = [arm for group in source.groups for arm in group if not arm.passes]
    code = _without(code, dead)
    choices: list[list[Branch]] = []
    for group in reversed(source.groups):  # inner ones first
        arms = [arm for arm in group if arm.passes]
        if len(arms) > 1 and not all(_is_whole(code[arm.start : arm.end]) for arm in arms):
            choices.append(sorted(arms, key=lambda arm: not arm.passes & AMD_CARDS))
    for index in range(_MOST_VIEWS):
        fresh = (arm for arms in choices for arm in arms[index : index + 1])
        if index and not any(_WORTH_A_VIEW.search(code, arm.start, arm.end) for arm in fresh):
            continue
        others = [arm for arms in choices for arm in arms if arm is not arms[index % len(arms)]]
        view = _without(code, others)
        yield view, _without_qualifiers(view, source, macros)


def _without(code: str, arms: list[Branch]) -> str:
    pieces, position = [], 0
    for arm in sorted(arms, key=lambda arm: arm.start):
        if arm.start >= position:
            pieces += [code[position : arm.start], blank(code[arm.start : arm.end])]
            position = arm.end
    return "".join([*pieces, code[position:]])


def _is_whole(text: str) -> bool:
    text = text.strip()
    balanced = text.count("{") == text.count("}") and text.count("(") == text.count(")")
    return not text or (balanced and text[-1] in ";}" and not text.startswith(("else", "{")))


def _is_qualifier(name: str, source: Source, macros: Macros, depth: int = 0) -> bool:
    if name in _QUALIFIERS or name in _WITH_ARGUMENTS:
        return True
    found = macros.visible(name, Site(source, len(source.lines.starts))) if depth < 6 else []
    for macro, _ in found:
        body = macro.body or ""
        while (call := _CALL.search(body)) and (end := closing(body, call.end() - 1)):
            body = body[: call.end() - 1] + body[end:]
        words = set(WORD.findall(body))
        if re.search(r"[^\w\s\[\]\"]|\b\d", body) or words == {"void"}:
            return False
        if not all(_is_qualifier(w, source, macros, depth + 1) for w in words - _SPECIFIERS):
            return False
    return bool(found)


def _without_qualifiers(code: str, source: Source, macros: Macros) -> str:
    known: dict[str, bool] = {}
    pieces, position = [], 0
    for match in _CANDIDATE.finditer(code):
        name, end = match[0], match.end()
        if name not in known:
            known[name] = _is_qualifier(name, source, macros)
        if match.start() < position or not (known[name] or _LOOKS_LIKE_QUALIFIER.search(name)):
            continue
        definitions = macros.by_name.get(name, ())
        takes_arguments = name in _WITH_ARGUMENTS or "LAUNCH_BOUNDS" in name
        takes_arguments |= any(macro.parameters is not None for macro in definitions)
        if takes_arguments and (opens := _OPENS.match(code, end)):
            end = closing(code, opens.end() - 1) or end
        after_captures = code[max(0, match.start() - 8) : match.start()].rstrip().endswith("]")
        if name.endswith("LAMBDA") and not after_captures and _OPENS.match(code, end):
            pieces += [code[position : match.start()], "[=]".ljust(end - match.start())]
            position = end
        elif known[name] or after_captures or _BEFORE_A_DECLARATION.match(code, end):
            pieces += [code[position : match.start()], blank(code[match.start() : end])]
            position = end
    return "".join([*pieces, code[position:]])

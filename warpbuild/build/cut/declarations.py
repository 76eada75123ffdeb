"""Splits preprocessed C++ into declarations, and tells what each one declares.

There is no grammar here. Naming too much only keeps more code, so where C++ is ambiguous, a
declaration gets every name that it may have.
"""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from .angles import closing_angle, whole_types
from .listing import WORD
from .tokens import Token, tokens_of

__all__ = ["Declaration", "Kind", "read_declarations", "walk"]

_CLASS_KEYS = {"struct", "class", "union", "enum"}
_ACCESS = {"public", "protected", "private"}
_FOR_THE_DEVICE = {"__device__", "__global__", "constexpr", "consteval"}
_READABLE = {"const", "constexpr", "__device__", "__constant__", "__shared__", "__managed__"}
_AFTER_A_NAME = {";", "=", ",", "[", "{", ":", "final", "__attribute__"}
# Brackets after one of these are no list of parameters.
_ATTRIBUTES = {
    *("__attribute__", "__declspec", "alignas", "__align__", "decltype", "__typeof__"),
    *("__launch_bounds__", "__cluster_dims__", "__maxnreg__", "noexcept", "throw", "explicit"),
    *("__builtin_align__", "requires", "sizeof", "alignof", ":"),
}
_AS_AN_ATTRIBUTE = re.compile(r"__attribute__\s*\(\(\s*(?:device|global)\b")


class Kind(enum.Enum):
    FIXED = enum.auto()  # kept with what encloses it: a namespace, a data member, an access label
    NAMED = enum.auto()  # kept if one of its names is reached
    CLASS = enum.auto()  # the same
    OPERATOR = enum.auto()  # called with no name
    SPECIALISATION = enum.auto()  # of a function, which is for the device if its template is
    ASSERTION = enum.auto()
    DIRECTIVE = enum.auto()  # `using namespace`
    HOST = enum.auto()  # never kept


@dataclass(eq=False)
class Declaration:
    kind: Kind
    start: int
    end: int
    names: Sequence[str] = ()
    # It can matter only if each of these is reached that is a class: the types of an operator's
    # parameters, of a specialisation's arguments, or before the :: of a member.
    subjects: Sequence[str] = ()
    members: list[Declaration] = field(default_factory=list)
    implied: Sequence[Token] = ()  # the `__device__` of a constexpr function


@dataclass
class _Head:
    """A declaration's tokens, without those between angle brackets."""

    tokens: list[Token] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)  # of a name that follows `template <...>`
    template_words: list[str] = field(default_factory=list)  # between `template <` and `>`
    is_instantiation: bool = False
    is_specialisation: bool = False
    parameters: int | None = None  # which of the tokens they are, if it declares a function

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]

    def subjects(self, types: Sequence[str]) -> list[str]:
        return [word for word in whole_types(types) if word not in self.template_words]


def read_declarations(code: str) -> list[Declaration]:
    return list(_Reader(code, 0, len(code), owner=None))


def walk(declarations: Iterable[Declaration]) -> Iterator[Declaration]:
    for found in declarations:
        yield found
        yield from walk(found.members)


class _Reader:
    def __init__(self, code: str, start: int, end: int, owner: str | None) -> None:
        self.code = code
        self.tokens = tokens_of(code, start, end)
        self.words = [token.text for token in self.tokens]
        self.position = 0
        self.owner = owner  # the class whose members these are

    def inside(self, brackets: Token, owner: str | None) -> list[Declaration]:
        return list(_Reader(self.code, brackets.start + 1, brackets.end - 1, owner))

    def peek(self, distance: int = 0) -> str:
        index = self.position + distance
        return self.tokens[index].text if index < len(self.tokens) else ""

    def __iter__(self) -> Iterator[Declaration]:
        while first := self.peek():
            start = self.tokens[self.position].start
            if first in _ACCESS or first == ";":
                self.position += 1 + (first != ";" and self.peek(1) == ":")
                if first != ";":
                    yield Declaration(Kind.FIXED, start, self.tokens[self.position - 1].end)
                continue
            if first.isupper() and first != self.owner and self.is_unknown_macro():
                self.position += 2 + (self.peek(2) == "{")
                if not self.continues_the_line():
                    yield Declaration(Kind.HOST, start, self.tokens[self.position - 1].end)
                    continue
            head = self.read_head()
            found = Declaration(Kind.HOST, start, self.tokens[self.position - 1].end)
            self.describe(found, head)
            yield found

    def continues_the_line(self) -> bool:
        """A macro before a declaration on its line may be a part of it, as an alignment is."""
        if not WORD.match(self.peek()) or self.words[self.position - 1] == "{":
            return False
        last, following = self.tokens[self.position - 1 : self.position + 1]
        return "\n" not in self.code[last.end : following.start]

    def is_unknown_macro(self) -> bool:
        """Such as one that registers an operator, from a header that is missing."""
        return self.peek(1) == "(" and self.peek(2) != "("

    def read_head(self) -> _Head:
        """Reads to the declaration's end: a semicolon, or the body of a function or namespace."""
        head = _Head()
        is_initialised = has_initialisers = False
        while text := self.peek():
            token, before = self.tokens[self.position], head.words[-1:] or [""]
            self.position += 1
            if text == "<" and not is_initialised:
                closing = closing_angle(self.words, self.position - 1)
                inner, self.position = self.words[self.position : closing], closing + 1
                if before == ["template"]:
                    head.template_words += inner
                    head.is_specialisation |= not inner
                head.arguments = [] if before == ["template"] else inner
                continue
            if text == "template" and self.peek() != "<" and before in ([""], ["extern"]):
                head.is_instantiation = True
            head.tokens.append(token)
            if text == "operator" and not is_initialised:
                self.skip_operator()
            elif text == ";":
                break
            elif text == "=":
                is_initialised = True
            elif text == ":" and head.parameters is not None:
                has_initialisers = True
            elif text == "(" and head.parameters is None and not is_initialised:
                is_pointer = self.code[token.start + 1 : token.end].lstrip().startswith(("*", "&"))
                if before[0] not in _ATTRIBUTES and not is_pointer:
                    head.parameters = len(head.tokens) - 1
            elif text == "{" and not is_initialised:
                is_body = not has_initialisers or before[0] in ("(", "{", ".")
                if (head.parameters is not None and is_body) or _is_scope(head.words):
                    break
        return head

    def skip_operator(self) -> None:
        self.position += self.peek() == "(" == self.peek(1)
        while self.peek() not in ("", "(", ";"):
            self.position += 1

    def describe(self, found: Declaration, head: _Head) -> None:
        words = head.words
        body = next((token for token in head.tokens if token.text == "{"), None)
        if body and _is_scope(words):
            found.kind, found.members = Kind.FIXED, self.inside(body, owner=None)
            found.names = [word for word in words[1:] if WORD.match(word)]
        elif head.is_instantiation or not words:
            return
        elif words[:2] == ["using", "namespace"]:
            found.kind, found.names = Kind.DIRECTIVE, [w for w in words[2:] if WORD.match(w)]
        elif words[0] == "static_assert":
            found.kind = Kind.ASSERTION if self.owner is None else Kind.FIXED
        elif head.parameters is not None and not {"typedef", "using"} & set(words):
            self.describe_function(found, head, head.parameters)
        else:
            self.describe_other(found, head, body)

    def describe_function(self, found: Declaration, head: _Head, parameters: int) -> None:
        words = head.words
        name = words[parameters - 1]
        if "virtual" in words:  # without it, the class would have another size
            found.kind = Kind.FIXED
            return
        if not self.is_for_the_device(head):
            if head.is_specialisation:
                found.kind, found.names = Kind.SPECIALISATION, [name]
            elif self.owner is None and self.may_be_a_constant(words):
                found.kind, found.names = Kind.NAMED, [name]
            return
        owner = words[parameters - 3 : parameters - 2] if words[parameters - 2] == "::" else []
        found.kind, found.names, found.subjects = Kind.NAMED, [name], owner
        if "constexpr" in words:
            found.implied = [token for token in head.tokens if token.text == "__device__"]
        if self.owner is not None and (name in ("operator", self.owner) or "friend" in words):
            found.kind = Kind.FIXED
        elif name == "operator":
            brackets = head.tokens[parameters]
            found.kind = Kind.OPERATOR
            inner = tokens_of(self.code, brackets.start + 1, brackets.end - 1)
            found.subjects = owner or head.subjects([token.text for token in inner])

    def is_for_the_device(self, head: _Head) -> bool:
        start, end = head.tokens[0].start, head.tokens[-1].start
        return (
            not _FOR_THE_DEVICE.isdisjoint(head.words)
            or head.words[-3:-1] in (["=", "default"], ["=", "delete"])
            or bool(_AS_AN_ATTRIBUTE.search(self.code, start, end))
        )

    @staticmethod
    def may_be_a_constant(words: Sequence[str]) -> bool:
        """As in `const int size(4);`."""
        is_plain = {"*", "&", "::", "template"}.isdisjoint(words)
        return is_plain and "const" in words and words[-2:] == ["(", ";"]

    def describe_other(self, found: Declaration, head: _Head, body: Token | None) -> None:
        words = head.words
        keys = _CLASS_KEYS.intersection(words[: words.index("=") if "=" in words else None])
        is_type = bool(keys and (body or len(words) <= 4))
        names = list(self.declared_names(head))
        if is_type and body and "enum" in keys:
            items = tokens_of(self.code, body.start + 1, body.end - 1)
            pairs = zip([",", *(item.text for item in items)], items, strict=False)
            names += [item.text for before, item in pairs if before == ","]
        elif is_type and body:
            found.members = self.inside(body, owner=names[0] if names else "")
        found.names = names
        if self.owner is not None:
            found.kind = Kind.FIXED
        elif is_type:
            found.kind = Kind.NAMED if "enum" in keys else Kind.CLASS
            is_specialised = ":" not in words and "template" in words
            found.subjects = head.subjects(head.arguments) if is_specialised else ()
        elif {"typedef", "using", "namespace", *_READABLE}.intersection(words):
            found.kind = Kind.NAMED

    def declared_names(self, head: _Head) -> Iterator[str]:
        is_skipping = False  # in an initial value, or in a list of bases
        for token, following in zip(head.tokens, head.tokens[1:], strict=False):
            text = token.text
            if text in ("=", ":", ",", "{"):
                is_skipping = text in ("=", ":") or (
                    is_skipping and ":" in head.words and text == ","
                )
            elif is_skipping:
                continue
            elif text == "(" and following.text in ("(", "["):  # as in (*name)(int)
                yield from WORD.findall(self.code, token.start, token.end)[:1]
            elif WORD.match(text) and text not in (*_CLASS_KEYS, "final"):
                is_function_type = (
                    head.parameters is not None and following is head.tokens[head.parameters]
                )
                yield from [text] if following.text in _AFTER_A_NAME or is_function_type else []


def _is_scope(words: Sequence[str]) -> bool:
    is_linkage = len(words) == 3 and words[0] == "extern" and words[1].startswith('"')
    return is_linkage or ("namespace" in words[:2] and words[0] != "using")

"""The state of reading one function, macro or constant, and the side on which it runs."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from ..facts import ConstantNeeded, Facts, HostUse
from ..grammar import Node, split_words
from ..outline import Code, Definition
from ..passes import CARDS, EVERY, run_from_host
from ..program import Program
from ..source import Macro, Site, Source
from ..values import NOTHING, Alternative, Kind, Value, Widths

__all__ = ["Context", "Frame", "Given", "Side", "Variable", "reads", "side_of", "side_of_lambda"]

_Handler = Callable[["Frame", Node], Value | None]  # a statement has no value
_H = TypeVar("_H", bound=_Handler)
Given = Sequence[tuple[Value, Node]]  # arguments

_HANDLERS: dict[str, _Handler] = {}  # by kind of node
_DEVICE = frozenset(("__device__", "__global__", "WB_BODY", "WB_INLINE", "WB_ENTRY"))
_SAYS_DEVICE = re.compile(
    r"DEVICE|GLOBAL|KERNEL|LAMBDA|(?:^|_)(?:GPU|DEV|HD|D?INLINE|FUNC\w*)(?:_|$)"
)


def reads(*kinds: str) -> Callable[[_H], _H]:
    def register(handler: _H) -> _H:
        _HANDLERS.update(dict.fromkeys(kinds, handler))
        return handler

    return register


class Side(enum.Enum):
    HOST = enum.auto()
    DEVICE = enum.auto()
    EITHER = enum.auto()  # whoever calls it decides


class Variable(msgspec.Struct, eq=False):
    name: str
    value: Value
    site: Site | None = None
    narrow: int | None = None  # as its type says; none for `auto`
    type_name: str = ""
    block: object = ()  # that declares it; none outside functions
    is_static: bool = False
    is_constant: bool = False
    is_array: bool = False
    alternatives: tuple[Alternative, ...] = ()

    @property
    def is_global(self) -> bool:
        return self.block is None


@dataclass(eq=False)
class Context:
    """What all frames of a run share."""

    program: Program
    warp_size_is_constant: bool
    widths: Widths = field(default_factory=Widths)
    variables: dict[tuple[Definition, bool], Variable | None] = field(default_factory=dict)
    calls: dict[object, tuple[list[Alternative], Facts]] = field(default_factory=dict)
    constants: dict[object, Value] = field(default_factory=dict)
    sides: dict[Definition, Side] = field(default_factory=dict)
    bodies: dict[Macro, tuple[Code, Node]] = field(default_factory=dict)
    # Of each function: those that call or launch it, and on which cards they do.
    callers: dict[Definition | None, dict[Definition | None, int]] = field(default_factory=dict)
    active: set[object] = field(default_factory=set)  # what is being followed
    budget: int = 0  # of calls and macros that this function may still follow


class Frame(msgspec.Struct, eq=False):
    context: Context
    code: Code
    scope: tuple[str, ...]
    side: Side
    facts: Facts
    passes: int = EVERY
    variables: dict[str, Variable] = msgspec.field(default_factory=dict)
    block: object = None  # none outside functions
    function: Definition | None = None
    expanded_at: Site | None = None  # of a macro: where its names are looked up
    blamed: tuple[Site, str] | None = None  # the host code that asked for this value, and by what
    is_bounded: bool = False  # only the lower threads come here
    last_builtin: Node | None = None  # the name through which `warpSize` last came
    returns: list[Alternative] = msgspec.field(default_factory=list)
    returns_narrow: int = 0

    def evaluate(self, node: Node | None) -> Value:
        if node is None:
            return NOTHING
        if handler := _HANDLERS.get(node.type):
            return handler(self, node) or NOTHING
        for child in node.named_children:
            self.evaluate(child)
        return NOTHING

    def where(self, node: Node) -> tuple[Site, int]:
        """A node's site, and the cards on which it runs."""
        site = self.code.site(node)
        passes = self.passes & site.source.passes_at(site.line)
        return site, run_from_host(passes) if self.side is Side.HOST else passes & CARDS

    @contextmanager
    def new_block(self) -> Iterator[None]:
        """What is declared in it, or ruled out, ends with it."""
        outer = self.variables, self.block, self.passes, self.is_bounded
        self.variables, self.block = dict(self.variables), object()
        yield
        self.variables, self.block, self.passes, self.is_bounded = outer

    def viewpoint(self, node: Node) -> Site:
        return self.expanded_at or self.code.site(node)

    @property
    def source(self) -> Source:
        """The file from which names are looked up."""
        return (self.expanded_at or self.code).source

    def note_call(self, node: Node, function: Definition) -> None:
        callers = self.context.callers.setdefault(function, {})
        callers[self.function] = callers.get(self.function, 0) | self.where(node)[1]

    def note_use(self, node: Node, name: str, value: Value) -> None:
        """A name that may stand for a width was read."""
        origin = value.origin
        if origin is None or origin.kind < Kind.VENDOR:
            return
        self.last_builtin = node if origin.kind is Kind.BUILTIN else self.last_builtin
        (site, cards), at = self.where(node), self.viewpoint(node)
        if cards & origin.wrong and at.line <= origin.first_uses.get(at.source, at).line:
            origin.first_uses[at.source] = at
        if self.side is Side.HOST and self.block is not None:
            site, name = self.blamed or (site, name)
            self.facts.add(HostUse(site, cards, name, origin))

    def need_constant(self, node: Node, value: Value, place: str) -> None:
        if value.origin and value.origin.kind is Kind.BUILTIN:
            last = self.last_builtin  # in an expression of several lines
            node = last if last and node.start_byte <= last.start_byte < node.end_byte else node
            self.facts.add(ConstantNeeded(*self.where(node), place, value))


def _qualifiers(text: str, at: Site, program: Program) -> set[str]:
    """The words of a function's head, and of its macros. An unknown macro is taken at its word."""
    pending = split_words(text)
    found = set(pending)
    for word in pending:
        macros = program.macros_named(word, at)
        for macro, _ in macros:
            pending += macro.words - found
            found |= macro.words
        if not macros and word.isupper() and _SAYS_DEVICE.search(word):
            found.update(("__device__", "__host__") if "HOST" in word else ("__device__",))
    return found


def side_of(function: Definition, context: Context) -> Side:
    if function not in context.sides:
        declarator = function.node.child_by_field_name("declarator")
        code, node = function.code, function.node
        head = code.head(node.start_byte, (declarator or node).start_byte)
        words = _qualifiers(head, function.site, context.program)
        words |= _DEVICE.intersection(split_words(function.head))
        if "threadIdx" in function.words and not re.search(r"\[[=&]|<<<", code.of(node)):
            words.add("__device__")  # whatever macro says so
        if not words.isdisjoint(_DEVICE):
            side = Side.EITHER if "__host__" in words else Side.DEVICE
        else:
            is_open = "__host__" not in words and ("constexpr" in words or not declarator)
            side = Side.EITHER if is_open else Side.HOST
        context.sides[function] = side
    return context.sides[function]


def side_of_lambda(frame: Frame, node: Node, body: Node) -> Side:
    before = frame.code.head(node.start_byte, node.start_byte).split()[-1:]
    own = frame.code.qualified[node.start_byte : body.start_byte]
    head = " ".join([*filter(str.isidentifier, before), re.sub(r"\[[^\]]*\]|\([^()]*\)", " ", own)])
    is_device = _qualifiers(head, frame.viewpoint(node), frame.context.program) & _DEVICE
    return Side.DEVICE if is_device and frame.side is Side.HOST else frame.side

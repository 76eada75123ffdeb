"""The state of reading one function, macro or constant."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import msgspec

from ..facts import ConstantNeeded, Facts, HostUse
from ..grammar import Node, split_words
from ..numbers import UNKNOWN
from ..outline import Code, Definition
from ..passes import CARDS, EVERY, run_from_host
from ..program import Program
from ..source import Macro, Site, Source
from ..values import NOTHING, Kind, Role, Value
from ..widths import Alternative, Widths

__all__ = ["Context", "Frame", "Handler", "Side", "Variable"]

_COMMON = (Role.NONE, Role.THREAD, Role.BLOCK)
_THREAD_WORDS = ("threadIdx", "blockDim", "hipThreadIdx_x")
_MATTERS = re.compile(r"(?i:lane|warp|wave|tid)|DeviceProp|(?<!__sync)thread_?[a-z]")
_RETURNS_VALUE = re.compile(r"\breturn\b(?!\s*;)")
_SPLITS = re.compile(r"[%/&]|>>")

Handler = Callable[["Frame", Node], Value]


class Side(enum.Enum):
    HOST = enum.auto()
    DEVICE = enum.auto()
    EITHER = enum.auto()  # whoever calls it decides

    __hash__ = object.__hash__  # Enum's own is slow


class Variable(msgspec.Struct, eq=False):
    name: str
    value: Value
    site: Site | None = None
    narrow: int | None = None  # as its type says; none for `auto`
    type_name: str = ""
    is_static: bool = False
    is_global: bool = False
    is_constant: bool = False
    is_width_source: bool = False  # its own definitions make it a width
    holds_device_zero: bool = False  # the properties of device 0
    is_array: bool = False
    alternatives: tuple[Alternative, ...] = ()
    block: object = None


@dataclass(eq=False)
class Context:
    """What all frames of a run share."""

    program: Program
    handlers: Mapping[str, Handler]
    warp_size_is_constant: bool
    widths: Widths = field(default_factory=Widths)
    variables: dict[tuple[Definition, bool], Variable | None] = field(default_factory=dict)
    calls: dict[object, tuple[list[Alternative], Facts]] = field(default_factory=dict)
    constants: dict[object, Value] = field(default_factory=dict)
    numbers: dict[tuple[str, Source, Side], Value] = field(default_factory=dict)  # headers' macros
    sides: dict[Definition, Side] = field(default_factory=dict)
    bodies: dict[Macro, tuple[Code, Node]] = field(default_factory=dict)
    # Of each function: those that call or launch it, and on which cards they do.
    callers: dict[Definition, dict[Definition | None, int]] = field(default_factory=dict)
    idle_words: set[str] = field(default_factory=set)  # that bear on no rule, unless declared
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
    in_bound: bool = False  # of an array
    last_builtin: Node | None = None  # the name through which `warpSize` last came
    returns: list[Alternative] = msgspec.field(default_factory=list)
    returns_narrow: int = 0

    def evaluate(self, node: Node | None) -> Value:
        if node is None:
            return NOTHING
        if handler := self.context.handlers.get(node.type):
            return handler(self, node)
        for child in node.named_children:
            self.evaluate(child)
        return NOTHING

    def may_matter(self, node: Node) -> bool:
        """False for code that has no width, lane, mask or warp operation, and returns nothing."""
        text, program = self.code.text[node.start_byte : node.end_byte], self.context.program
        has_thread, variables, idle = False, self.variables, self.context.idle_words
        for word in split_words(text):
            if word in variables:
                variable = variables[word]
                if (value := variable.value) is NOTHING and not variable.is_static:
                    continue
                if value.origin or value.array or value.role not in _COMMON or variable.is_static:
                    return True
                if value.numbers is not UNKNOWN and not variable.is_constant:  # it may change here
                    return True
                has_thread |= value.role is not Role.NONE
            elif word not in idle:
                if word in program.relevant or word in program.macros.by_name:
                    return True
                if word in _THREAD_WORDS:
                    has_thread = True
                elif _MATTERS.search(word):
                    return True
                else:
                    idle.add(word)
        if self.side is Side.HOST and ("<<<" in text or "LaunchKernel" in text):
            return True  # its kernel may be behind a pointer
        if "return" in text and (has_thread or _RETURNS_VALUE.search(text)):
            return True
        return has_thread and bool(_SPLITS.search(text))

    def where(self, node: Node) -> tuple[Site, int]:
        """A node's site, and the cards on which it runs."""
        site = self.code.site(node)
        passes = self.passes & site.source.passes_at(site.line)
        return site, run_from_host(passes) if self.side is Side.HOST else passes & CARDS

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
        if origin.kind is Kind.BUILTIN:
            self.last_builtin = node
        if origin.wrong and not self.in_bound and self.where(node)[1] & origin.wrong:
            at = self.viewpoint(node)
            if at.line <= origin.first_uses.get(at.source, at).line:
                origin.first_uses[at.source] = at
        if self.in_bound:
            origin.sizes_arrays = True
        elif self.block is not None:
            origin.has_other_uses = True
        if self.side is Side.HOST and self.block is not None:
            site, cards = self.where(node)
            site, name = self.blamed or (site, name)
            self.facts.add(HostUse(site, cards, name, origin))

    def evaluate_limit(self, node: Node | None) -> Value:
        """A limit that is checked with a width changes no result, if it compiles."""
        before = len(self.facts.of(HostUse))
        value = self.evaluate(node)
        for use in self.facts.of(HostUse)[before:]:
            if use.origin.kind is not Kind.BUILTIN:
                self.facts.remove(use)
        return value

    def need_constant(self, node: Node, value: Value, place: str) -> None:
        if value.origin and value.origin.kind is Kind.BUILTIN:
            last = self.last_builtin  # in an expression of several lines
            node = last if last and node.start_byte <= last.start_byte < node.end_byte else node
            self.facts.add(ConstantNeeded(*self.where(node), place, value))

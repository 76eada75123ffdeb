"""Follows the sizes of a call through one function, in which every other has been inlined."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ....model.limits import BLOCKS, THREADS
from .ir import Block, Instruction
from .limits import Limits, Use
from .terms import Term
from .values import UNKNOWN, Knowledge, Value, bounded, compute, either

__all__ = ["Inputs", "walk"]

_OPERAND = r"[^\s,()\[\]]+"
_TYPED = re.compile(rf"\bi(\d+) (?:[a-z]+ )*(%[\w.$-]+|-?\d+|true|false)(?:, ({_OPERAND}))?")
_NAME = re.compile(r"%[\w.$-]+")
_INCOMING = re.compile(rf"\[ ({_OPERAND}), %({_OPERAND}) \]")
_ARGUMENT = re.compile(r"wb_survey_(?:argument|(coordinate))\w*\(i32 \D*(\d+), i32 \D*(\d+)\)")
_INTRINSIC = re.compile(r"@llvm\.[su](min|max)\.i\d+\(")
_ADDRESS = re.compile(r", ptr (?:addrspace\(\d\) )?(%[\w.$-]+), i64 (%[\w.$-]+)")
_OF_POINTERS = re.compile(r"(?:samesign )?(?:eq|ne|[us][lg][te]) ptr ")
_SIGNED_USE = re.compile(r"sext|sdiv|srem|ashr|sitofp|icmp s[lg]")
_ARITHMETIC = ("add", "sub", "mul", "shl", "and", "sdiv", "udiv", "srem", "urem", "ashr", "lshr")
# A pointer that a phi takes counts as used, since the way back of a loop comes later.
_POINTER_OPERATIONS = ("getelementptr", "addrspacecast", "bitcast")
_SIGNS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_ONE = Term.number(1)


@dataclass(frozen=True)
class Inputs:
    """What the calls of wb/survey.h stand for. Parameters are known by their numbers."""

    integers: Mapping[tuple[int, int], Term]  # by parameter and element
    tensors: Mapping[int, str]
    read_only: Collection[str]  # of the tensors
    unsigned: Collection[str]
    block: Sequence[int]  # empty unless it is known when building


@dataclass(frozen=True)
class _Comparison:
    left: str
    sign: str
    right: str


@dataclass(frozen=True)
class _Known:
    """What the branches that lead to a block have shown."""

    conditions: frozenset[str] = frozenset()  # on the call
    ceilings: Mapping[str, Term] = field(default_factory=dict)  # of values that differ by thread

    def meet(self, other: _Known) -> _Known:
        both = {name: t for name, t in self.ceilings.items() if other.ceilings.get(name) == t}
        return _Known(self.conditions & other.conditions, both)


def walk(blocks: Sequence[Block], inputs: Inputs, limits: Limits) -> set[str]:
    """Notes each use of a narrow integer in `limits`, and returns the tensors that are used.

    An input is used if it is read, and any other tensor if it may be written.
    """
    walker = _Walker(inputs, limits, blocks)
    for block in blocks:
        walker.visit(block)
    return walker.used


class _Walker:
    def __init__(self, inputs: Inputs, limits: Limits, blocks: Sequence[Block]) -> None:
        self.inputs = inputs
        self.limits = limits
        self.values: dict[str, Value] = {}
        self.tensors: dict[str, str] = {}
        self.pointers: dict[str, set[str]] = {}  # the tensors that each may point into
        self.used: set[str] = set()
        self.fields: dict[str, dict[str, Value]] = {}  # of each struct that is held as one value
        self.widened: dict[str, tuple[str, int, Use]] = {}  # from which value, of how many bits
        self.tests: dict[str, Instruction] = {}  # of each truth value
        self.edges: dict[str, dict[str, _Known]] = {}  # by the block entered, then the one left
        self.block_of: dict[str, Block] = {}
        self.known = _Known()
        self.visited: set[str] = set()
        self.phis = {b.label: [i for i in b.instructions if i.operation == "phi"] for b in blocks}
        self.signed = {
            name
            for block in blocks
            for instruction in block.instructions
            if _SIGNED_USE.match(f"{instruction.operation} {instruction.rest}")
            for name in _NAME.findall(instruction.rest)
        }

    def visit(self, block: Block) -> None:
        self.visited.add(block.label)
        first, *others = self.edges.get(block.label, {"": _Known()}).values()
        for other in others:
            first = first.meet(other)
        self.known = first
        for instruction in block.instructions:
            self.follow_pointers(instruction)
            if value := self.run(instruction, block):
                self.values[instruction.result] = value
        self.leave(block)

    def follow_pointers(self, instruction: Instruction) -> None:
        tensors = self.tensors_in(instruction.rest)
        if instruction.operation == "inttoptr":  # as from a table of addresses
            self.pointers[instruction.result] = set(self.inputs.tensors.values())
        elif instruction.operation in _POINTER_OPERATIONS:
            self.pointers[instruction.result] = tensors
        elif instruction.operation == "load":
            self.used |= tensors.intersection(self.inputs.read_only)
        elif instruction.operation != "icmp":
            self.used |= tensors

    def tensors_in(self, text: str) -> set[str]:
        return {tensor for name in _NAME.findall(text) for tensor in self.pointers.get(name, ())}

    def leave(self, block: Block) -> None:
        last, successors = block.instructions[-1], block.successors
        branches = last.operation == "br" and len(set(successors)) == 2
        for index, label in enumerate(successors):
            known = self.known
            if branches:
                known = self.assume(last.rest.split()[1].rstrip(","), index == 0, known)
            if label not in self.visited:
                self.edges.setdefault(label, {})[block.label] = known
                continue
            # A loop's counter must hold the step that takes it past the end.
            for phi in self.phis[label]:
                if bits := re.match(r"i(\d+) ", phi.rest):
                    name = {b: v for v, b in _INCOMING.findall(phi.rest)}[block.label]
                    use = Use.SIGNED if phi.result in self.signed else Use.UNSIGNED
                    self.use(name, int(bits[1]), use, last)

    def read(self, name: str, known: _Known | None = None) -> Value:
        if name[0] != "%":
            number = {"true": "1", "false": "0"}.get(name, name)
            is_number = number.lstrip("-").isdigit()
            return Value(Term.number(int(number)), Knowledge.EXACT) if is_number else UNKNOWN
        value = self.values.get(name, UNKNOWN)
        ceiling = (known or self.known).ceilings.get(name)
        if ceiling is None or value.knowledge is Knowledge.EXACT:
            return value
        return replace(bounded(value, ceiling), is_signed=value.is_signed)

    def read_one_of(self, name: str, known: _Known) -> Value:
        """As one of several ways gives it: `n < 8 ? n : 8` is at most 8."""
        value = self.read(name, known)
        return bounded(value, known.ceilings[name]) if name in known.ceilings else value

    def use(self, name: str, bits: int, use: Use, instruction: Instruction) -> None:
        if name in self.values and bits < 64:
            self.limits.note(self.read(name), bits, use, self.known.conditions, instruction.rest)

    def assume(self, name: str, truth: bool, known: _Known) -> _Known:
        test = self.tests.get(name)
        if test is None:
            flag = self.read(name)
            if flag.knowledge is not Knowledge.EXACT or flag.constant is not None:
                return known
            return self.compare(_Comparison(name, "!=" if truth else "==", "0"), known)
        if test.operation == "phi":  # `a && b`, or `a || b`
            other = "false" if truth else "true"
            ways = [(v, block) for v, block in _INCOMING.findall(test.rest) if v != other]
            earlier = self.edges[self.block_of[name].label]
            if len(ways) != 1 or ways[0][1] not in earlier:
                return known
            way = self.assume(ways[0][0], truth, earlier[ways[0][1]])
            return _Known(known.conditions | way.conditions, {**way.ceilings, **known.ceilings})
        _, left, right = _TYPED.findall(test.rest)[0]
        if test.operation == "xor":
            return self.assume(left, not truth, known)
        sign = _SIGNS[test.rest.removeprefix("samesign ").split()[0][-2:]]
        return self.compare(_Comparison(left, sign if truth else _OPPOSITE[sign], right), known)

    def compare(self, test: _Comparison, known: _Known) -> _Known:
        left, right = self.read(test.left, known), self.read(test.right, known)
        if min(left.knowledge, right.knowledge) is Knowledge.EXACT:
            if min(left.constant or 0, right.constant or 0) < 0:
                return known  # the IR writes a large unsigned number as a negative one
            condition = f"{left.term.text} {test.sign} {right.term.text}"
            known = replace(known, conditions=known.conditions | {condition})
        ceilings = dict(known.ceilings)
        for name, low, high, signs in (
            (test.left, left, right, ("<", "<=", "==")),
            (test.right, right, left, (">", ">=", "==")),
        ):
            if test.sign in signs and high.knowledge and (high.constant or 0) >= 0:
                most = high.term - _ONE if test.sign == signs[0] else high.term
                most = bounded(low, most).term if name in ceilings else most
                ceilings[name] = most
                if name in self.widened:
                    ceilings[self.widened[name][0]] = most
        return replace(known, ceilings=ceilings)

    def run(self, instruction: Instruction, block: Block) -> Value | None:
        operation, rest = instruction.operation, instruction.rest
        if operation == "call" and (match := _ARGUMENT.search(rest)):
            return self.input(instruction.result, bool(match[1]), int(match[2]), int(match[3]))
        if operation == "phi":
            return self.phi(instruction, block)
        if operation in _POINTER_OPERATIONS:
            self.address(instruction)
            return None
        if operation in ("insertvalue", "extractvalue"):
            return self.field(instruction)
        if _OF_POINTERS.match(rest):
            return None
        if operation in ("load", "br", "alloca") or not (operands := _TYPED.findall(rest)):
            return None
        width, first, second = operands[0]
        bits = int(width)
        if operation in _ARITHMETIC:
            return self.arithmetic(instruction, bits, first, second)
        if operation == "call" and (match := _INTRINSIC.search(rest)):
            names = re.findall(rf"({_OPERAND})[,)]", rest[match.end() :])[:2]
            for name in names:
                self.use(name, bits, Use.SIGNED if ".sm" in match[0] else Use.COUNT, instruction)
            return compute(match[1], *map(self.read, names))
        match operation:
            case "trunc":
                return replace(self.read(first), is_signed=False, narrowed_by=rest)
            case "sext" | "zext":
                use = Use.SIGNED if operation == "sext" else Use.UNSIGNED
                self.use(first, bits, use, instruction)
                self.widened[instruction.result] = first, bits, use
                return replace(self.read(first), is_signed=False)
            case "freeze":
                return self.read(first)
            case "icmp":
                self.tests[instruction.result] = instruction
                kind = rest.removeprefix("samesign ")[0]
                use = {"s": Use.SIGNED, "u": Use.COUNT}.get(kind, Use.UNSIGNED)
                for name in (first, second):
                    self.use(name, bits, use, instruction)
            case "xor" if bits == 1 and second == "true":
                self.tests[instruction.result] = instruction
            case "select" if len(names := re.findall(rf"\bi\d+ ({_OPERAND})", rest)) == 3:
                chosen = [self.assume(names[0], truth, self.known) for truth in (True, False)]
                return either(*map(self.read_one_of, names[1:], chosen))
            case "store" | "call" | "sitofp" | "uitofp" | "switch" | "atomicrmw" | "insertelement":
                use = {"sitofp": Use.SIGNED, "uitofp": Use.UNSIGNED}.get(operation, Use.KEPT)
                if operation == "store" and not self.tensors_in(rest).isdisjoint(
                    self.inputs.unsigned
                ):
                    use = Use.UNSIGNED
                for width, name in re.findall(r"\bi(\d+) (?:[a-z]+ )*(%[\w.$-]+)", rest):
                    self.use(name, int(width), use, instruction)
        return None

    def arithmetic(self, instruction: Instruction, bits: int, first: str, second: str) -> Value:
        operation = instruction.operation
        if operation.endswith(("div", "rem", "shr")):
            use = Use.SIGNED if operation[0] in "sa" else Use.UNSIGNED
            # A remainder by a power of two, like a mask, wants only the low bits.
            divisor = self.read(second).constant or 0
            if operation != "urem" or divisor.bit_count() != 1:
                self.use(first, bits, use, instruction)
            self.use(second, bits, use, instruction)
        if operation.endswith("shr") and bits == 64 and self.read(second).constant == 32:
            self.limits.split |= self.read(first).term.names
        result = compute(operation, self.read(first), self.read(second))
        return replace(result, is_signed=" nsw " in f" {instruction.rest}" and operation != "shl")

    def input(self, result: str, is_coordinate: bool, index: int, element: int) -> Value | None:
        if not is_coordinate:
            if index in self.inputs.tensors:
                self.tensors[result] = self.inputs.tensors[index]
                self.pointers[result] = {self.inputs.tensors[index]}
            term = self.inputs.integers.get((index, element))
            return Value(term, Knowledge.EXACT) if term else None
        is_size, is_of_grid = divmod(index, 2)
        if is_of_grid:
            size = Term.name(f"gridDim.{'xyz'[element]}", BLOCKS[element])
        elif block := self.inputs.block:
            size = Term.number((*block, 1, 1)[element])
        else:
            size = Term.name(f"blockDim.{'xyz'[element]}", THREADS)
        return Value(size, Knowledge.EXACT) if is_size else Value(size - _ONE, Knowledge.BOUND)

    def phi(self, instruction: Instruction, block: Block) -> Value | None:
        if instruction.rest.startswith("i1 "):
            self.tests[instruction.result] = instruction
            self.block_of[instruction.result] = block
        if not re.match(r"i\d\d? \[", instruction.rest):
            return None
        earlier = self.edges[block.label]
        ways = _INCOMING.findall(instruction.rest)
        values = [
            (self.read_one_of if len(earlier) > 1 else self.read)(name, earlier[label])
            for name, label in ways
            if label in earlier and name not in ("undef", "poison")
        ]
        merged = values[0] if values else UNKNOWN
        for value in values[1:]:
            merged = either(merged, value)
        if len(earlier) < len({label for _, label in ways}):  # a loop's variable
            merged = Value(merged.term, Knowledge.PARTIAL)
        return merged

    def field(self, instruction: Instruction) -> Value | None:
        match = re.search(
            rf"({_OPERAND})(?:, i\d+ ({_OPERAND}))?((?:, \d+)+)(?:, !|$)", instruction.rest
        )
        if not match:
            return None
        fields = self.fields.get(match[1], {})
        if match[2]:
            self.fields[instruction.result] = {**fields, match[3]: self.read(match[2])}
        return None if match[2] else fields.get(match[3])

    def address(self, instruction: Instruction) -> None:
        """An offset that data or a loop decides may be anywhere in its tensor, so that must fit."""
        if instruction.operation != "getelementptr":
            source = _NAME.search(instruction.rest)
            if source and source[0] in self.tensors:
                self.tensors[instruction.result] = self.tensors[source[0]]
        elif (match := _ADDRESS.search(instruction.rest)) and match[2] in self.widened:
            name, bits, use = self.widened[match[2]]
            use = Use.COUNT if use is Use.UNSIGNED else use  # an index is no seed
            self.use(name, bits, use, instruction)
            if match[1] in self.tensors and self.read(name).knowledge is Knowledge.PARTIAL:
                last = Value(Term.name(f"span({self.tensors[match[1]]})") - _ONE, Knowledge.BOUND)
                self.limits.note(last, bits, use, self.known.conditions, instruction.rest)

"""Splits the text of LLVM IR into functions, blocks and instructions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

__all__ = ["Block", "Instruction", "read_functions"]

_FUNCTION = re.compile(r"^define [^\n@]*@(\w+)\([^\n]*\n(.*?)^}", re.MULTILINE | re.DOTALL)
_LINE = re.compile(
    r"^(?:(?P<label>[\w.$-]+):"
    r"|  (?:(?P<result>%\S+) = )?(?:tail )?(?P<operation>\w+) ?"
    r"(?P<rest>(?<=switch )[^\]]*\].*|.*))",
    re.MULTILINE,
)
_QUOTED_NAME = re.compile(r'(?:^|(?<=%))"([^"\n]*)"', re.MULTILINE)
_TARGET = re.compile(r"label %([\w.$-]+)")


@dataclass(frozen=True)
class Instruction:
    result: str  # empty if it has none
    operation: str
    rest: str


@dataclass(eq=False)
class Block:
    label: str
    instructions: list[Instruction] = field(default_factory=list)

    @property
    def successors(self) -> list[str]:
        return _TARGET.findall(self.instructions[-1].rest)


def read_functions(module: str, prefix: str) -> Iterator[tuple[str, list[Block]]]:
    """The functions whose names have that prefix, each with its reachable blocks.

    A block comes after all that lead to it, other than by the way back of a loop.
    """
    for name, body in _FUNCTION.findall(module):
        if name.startswith(prefix):
            blocks: list[Block] = []
            plain = _QUOTED_NAME.sub(lambda match: re.sub(r"[^\w.$]", "_", match[1]), body)
            for label, result, operation, rest in _LINE.findall(plain):
                if label:
                    blocks.append(Block(label))
                else:
                    blocks[-1].instructions.append(Instruction(result, operation, rest))
            yield name.removeprefix(prefix), _reverse_postorder(blocks)


def _reverse_postorder(blocks: list[Block]) -> list[Block]:
    unseen = {block.label: block for block in blocks[1:]}
    finished, path = [], [(blocks[0], blocks[0].successors)]
    while path:
        block, successors = path[-1]
        if not successors:
            finished.append(block)
            path.pop()
        elif following := unseen.pop(successors.pop(), None):
            path.append((following, following.successors))
    return finished[::-1]

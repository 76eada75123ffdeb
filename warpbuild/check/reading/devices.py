"""Which device a function asks for its warp size, and which it works with."""

from __future__ import annotations

import re

from ..grammar import Node
from ..numbers import only
from ..passes import CARDS
from ..values import Value
from .frame import Frame
from .names import read_name

__all__ = ["is_device_zero", "works_with_another_device"]

_SETS_DEVICE = re.compile(r"(?:SetDevice|Guard\s+\w+)\s*[({]\s*([^;)}]*?)\s*[;)}]")
_DEVICE_PARAMETER = re.compile(
    r"\b(?:int|\w+_t|\w*Index)\s+(?:dev|device|gpu)(?:_?[iI]\w+)?\s*[,)]"
)


def is_device_zero(frame: Frame, argument: Node, value: Value) -> bool:
    """A variable that starts at 0 may since have been given to hipGetDevice."""
    variable = frame.variables.get(frame.code.of(argument))
    return only(value.numbers, CARDS) == 0 and (variable is None or variable.is_constant)


def works_with_another_device(frame: Frame, node: Node) -> bool:
    if (function := frame.function) is None:
        return False
    text = function.code.of(function.node)
    chosen = _SETS_DEVICE.findall(text)
    return bool(_DEVICE_PARAMETER.search(function.head)) or not all(
        _stays_zero(frame, node, name, text) for name in chosen
    )


def _stays_zero(frame: Frame, node: Node, name: str, function: str) -> bool:
    if not name.isidentifier():
        return name == "0"
    changes = rf"(?:&|\+\+|--)\s*{name}\b|\b{name}\s*(?:\+\+|--|[-+]?=(?!=)[^;,]*[;,])"
    if found := re.findall(changes, function):
        return ["".join(one.split()) for one in found] == [f"{name}=0;"]
    is_outside = name not in frame.variables
    return is_outside and only(read_name(frame, node, (name,)).numbers, CARDS) == 0

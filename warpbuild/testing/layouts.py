"""The ways in which a call's tensors can lie in memory."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..model.spec import Tensor

__all__ = ["PLAIN", "Layout", "every_order", "usual_layouts"]

_ROW_ALIGNMENT = 16  # elements
_MOST_ORDERS = 720  # all of them, up to rank 6


@dataclass(frozen=True)
class Layout:
    misaligned: Literal["", "the first tensor", "every tensor"] = ""
    # The rest is for `strided` tensors.
    order: tuple[int, ...] = ()  # of their dimensions in memory, the outermost first
    gaps: Literal["", "rows", "elements"] = ""
    expanded: int | None = None  # the dimension of inputs that has a stride of 0
    only: str = ""  # the one tensor that is not contiguous

    def strides(self, tensor: Tensor, shape: Sequence[int]) -> tuple[int, ...]:
        own = self if tensor.strided and self.only in ("", tensor.name) else PLAIN
        order = [d for d in own.order if d < len(shape)] or range(len(shape))
        strides, stride = [0] * len(shape), 2 if own.gaps == "elements" else 1
        for d in reversed(order):
            if d == own.expanded and tensor.role == "in":
                continue
            strides[d], extent = stride, shape[d] + (own.gaps == "elements")
            if own.gaps == "rows" and d == order[-1]:
                extent += _ROW_ALIGNMENT - extent % _ROW_ALIGNMENT
            stride *= extent
        return tuple(strides)

    def offset(self, is_first: bool) -> int:
        return int(self.misaligned == "every tensor" or (bool(self.misaligned) and is_first))

    def __str__(self) -> str:
        if self.misaligned:
            return f"{self.misaligned} one element past an aligned address"
        parts = [f"in the memory order {list(self.order)}"] if self.order else []
        parts += [f"with gaps between {self.gaps}"] if self.gaps else []
        parts += [] if self.expanded is None else [f"expanded along dimension {self.expanded}"]
        subject = f"'{self.only}'" if self.only else "`strided` tensors"
        return f"{subject} {', and '.join(parts)}" if parts else ""


PLAIN = Layout()


def usual_layouts(tensors: Sequence[Tensor]) -> list[Layout]:
    """Those that are tried with every dtype, and at many sizes. The first is the plainest."""
    layouts = [PLAIN, Layout("every tensor")]
    layouts += [Layout("the first tensor")] if len(tensors) > 1 else []
    if rank := _strided_rank(tensors):
        order = tuple(reversed(range(rank))) if rank > 1 else ()
        layouts.append(Layout(order=order, gaps="elements"))
    return layouts


def every_order(tensors: Sequence[Tensor], may_expand: bool) -> Iterator[Layout]:
    """Each order of dimensions, and the other views that frameworks often make."""
    rank, strided = _strided_rank(tensors), [tensor for tensor in tensors if tensor.strided]
    if not rank:
        return
    channels_last = (0, *range(2, rank), 1) if rank > 1 else ()
    orders = list(itertools.islice(itertools.permutations(range(rank)), 1, _MOST_ORDERS))
    if len(orders) + 1 == _MOST_ORDERS and rank > 6:
        shuffler = random.Random(0)
        orders = [channels_last, *(tuple(shuffler.sample(range(rank), rank)) for _ in orders)]
    yield from (Layout(order=order) for order in orders)
    if rank > 1:
        yield from (Layout(gaps="rows"), Layout(order=channels_last, gaps="rows"))
    if may_expand and any(tensor.role == "in" for tensor in strided):
        yield from (Layout(expanded=dimension) for dimension in range(rank))
    for tensor in strided if len(strided) > 1 else ():
        yield Layout(gaps="elements", only=tensor.name)
        yield from (Layout(order=order, only=tensor.name) for order in orders[:5])


def _strided_rank(tensors: Sequence[Tensor]) -> int:
    return max((len(tensor.shape) for tensor in tensors if tensor.strided), default=0)

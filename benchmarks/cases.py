"""What a module in families/ yields from its `cases(library)`, for kernels.py to measure."""

from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass
class Case:
    kernel: str
    shape: str  # as the table shows it
    inputs: tuple  # the tensors that each contender is called with
    ours: Callable
    peer: Callable  # the same results in plain torch, timed as it is and under torch.compile
    moved: int  # the bytes that the operation must read and write
    eager: Callable | None = None  # torch's own fused operator, where that is not `peer`
    compiles: bool = True  # false if torch.compile cannot trace `peer`
    check: Callable | None = None  # (our results, the peer's), where they cannot be just compared


def random(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, device="cuda", dtype=dtype)


def size(*tensors):
    return sum(tensor.nbytes for tensor in tensors)


def shape_of(tensor):
    return " x ".join(map(str, tensor.shape))

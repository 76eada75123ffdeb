"""What torch_ops.py is written in: the functions of shapes, on symbolic sizes, and registration."""

from __future__ import annotations

import ctypes
import importlib
import math
from collections.abc import Callable
from typing import Any

from ._frameworks import _DTYPE_NAMES, torch_objection

torch: Any = importlib.import_module("torch")

_SHORT_NAMES = ("f16", "bf16", "f32", "f64", "i8", "u8", "i16", "i32", "u32", "i64", "u64", "bool")
DTYPES = {
    short: getattr(torch, name, None)
    for short, name in zip(_SHORT_NAMES, _DTYPE_NAMES[1:], strict=True)
}

product = math.prod
min = torch.sym_min
max = torch.sym_max


def single(value: float) -> float:
    return ctypes.c_float(float(value)).value


def ceil_div(a: int, b: int) -> int:
    return (a + b - 1) // b if b > 0 else -(-a // b)


def round_up(a: int, b: int) -> int:
    return ceil_div(a, b) * b


def log2(a: int) -> int:
    """By comparisons, so that a compiled graph is guarded on a range rather than on one size."""
    exponent = 0
    while a >= 2 << exponent:
        exponent += 1
    return exponent


def prev_pow2(a: int) -> int:
    return 1 << log2(a)


def next_pow2(a: int) -> int:
    return 1 if a <= 1 else 2 << log2(a - 1)


def register(
    library: Any, schema: str, run: Callable[..., object], fake: Callable[..., object]
) -> None:
    name = schema.partition("(")[0]

    # A compiled graph runs its kernels with grad mode off, and would lose the gradient silently.
    def checked_fake(*args: object, **kwargs: object) -> object:
        for value in (*args, *kwargs.values()):
            if isinstance(value, torch.Tensor) and (objection := torch_objection(value)):
                raise ValueError(f"{name}: a tensor {objection}")
        return fake(*args, **kwargs)

    # Without this tag, Inductor may hand over a tensor with other strides than the program's.
    tag = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
    library.define(schema, tags=(tag, torch.Tag.pt2_compliant_tag))
    library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{library.ns}::{name}", checked_fake, lib=library)


def register_out(library: Any, schema: str, kernel: Callable[..., object]) -> None:
    def run(*args: object, **kwargs: object) -> None:
        kernel(*args, **kwargs)

    register(library, schema, run, lambda *args, **kwargs: None)

from typing import Any

import torch
from torch import Tensor

from ._dtypes import integers
from ._guards import first_order
from ._kernels import kernels


class _Rope(torch.autograd.Function):
    """Any of the three kernels. Each one's backward takes what it took after `x`."""

    @staticmethod
    def forward(ctx: Any, kernel: str, x: Tensor, *tables: Tensor) -> Tensor:
        tables = tuple(table.contiguous() for table in tables)
        ctx.save_for_backward(*tables)
        ctx.kernel = kernel
        y: Tensor = getattr(kernels, kernel)(x, *tables)
        return y

    @staticmethod
    @first_order
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        tables = ctx.saved_tensors
        dx = getattr(kernels, f"{ctx.kernel}_backward")(dy, *tables)
        return None, dx, *[None] * len(tables)


def _rotate(kernel: str, x: Tensor, *tables: Tensor) -> Tensor:
    if torch.is_grad_enabled() and any(table.requires_grad for table in tables):
        raise ValueError(f"{kernel} has no gradient for its angles: detach them")
    y: Tensor = _Rope.apply(kernel, x, *tables)
    return y


def rope(x: Tensor, freqs: Tensor) -> Tensor:
    """Rotary position embedding of `x[s, b, h, d]`, by the angles `freqs[s, r]`, taken as float32.

    Channel `j` pairs with `j + r / 2`, and those from `r` on are copied. `x` may be any view, such
    as a slice of a fused projection, and is not copied first.
    """
    return _rotate("rope", x, freqs.float())


def rope_cached(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """`rope`, given `freqs.cos()` and `freqs.sin()`, taken as float32 unless of `x`'s dtype."""
    if not cos.dtype == sin.dtype == x.dtype:
        cos, sin = cos.float(), sin.float()
    return _rotate("rope_cached", x, cos, sin)


def rope_packed(x: Tensor, starts: Tensor, freqs: Tensor) -> Tensor:
    """`rope` of each sequence `x[starts[i] : starts[i + 1]]` in `x[tokens, h, d]`."""
    return _rotate("rope_packed", x, integers(starts, torch.int32), freqs.float())

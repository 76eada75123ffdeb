from typing import Any

import torch
from torch import Tensor


def promoted(x: Tensor, *others: Tensor | None) -> list[Any]:
    """The tensors, contiguous and in the dtype of their sum, since autocast mixes dtypes.

    None stays None, and what is not a float keeps its dtype, for the kernel to refuse.
    """
    dtype = x.dtype
    for other in others:
        if other is not None:
            dtype = torch.promote_types(dtype, other.dtype)
    return [
        t if t is None else (t.to(dtype) if t.is_floating_point() else t).contiguous()
        for t in (x, *others)
    ]

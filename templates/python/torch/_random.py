import torch
from torch import Tensor


def dropout_stream(p: float, like: Tensor) -> tuple[int, int]:
    """A kernel's `seed` and `offset`, for dropout at rate `p` on the device of `like`.

    They come from torch's CPU generator, so no call waits for the GPU, and `torch.manual_seed` and
    checkpointing repeat them. A compiled graph draws again on each call: in the graph itself under
    `fullgraph=True`, and otherwise at a graph break. A rate of 0 draws nothing.
    """
    if p == 0:
        return 0, 0
    eager_on_gpu = like.is_cuda and not torch.compiler.is_compiling()
    if eager_on_gpu and torch.cuda.is_current_stream_capturing():
        raise RuntimeError("dropout cannot be captured: each replay would drop the same elements")
    seed, offset = torch.randint(2**63 - 1, (2,), device="cpu").tolist()
    return seed, offset

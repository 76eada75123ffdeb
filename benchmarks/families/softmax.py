import torch
from cases import Case, random, shape_of, size

PEERS = {
    "softmax": lambda x: torch.softmax(x, -1),
    "log_softmax": lambda x: torch.log_softmax(x, -1),
    "softmax_backward": lambda dy, y: torch._softmax_backward_data(dy, y, -1, y.dtype),
    "log_softmax_backward": lambda dy, y: torch._log_softmax_backward_data(dy, y, -1, y.dtype),
}


def cases(library):
    for shape in (65536, 1024), (4096, 50257):
        yield from both_ways(library, "softmax", random(*shape))
        yield from both_ways(library, "log_softmax", random(*shape))
    # Short rows; decoding with Llama 3's vocabulary; and the router of Qwen3's 128 experts.
    for shape in (
        *((2**26 // n, n) for n in (2, 8, 10, 16, 24, 32, 33)),
        (8, 128256),
        (16384, 128),
    ):
        yield next(both_ways(library, "softmax", random(*shape)))


def both_ways(library, name, x):
    ours, backward = getattr(library, name), f"{name}_backward"
    yield Case(name, shape_of(x), (x,), ours, PEERS[name], size(x, x))
    inputs, gradient = (torch.randn_like(x), ours(x)), getattr(library, backward)
    yield Case(backward, shape_of(x), inputs, gradient, PEERS[backward], size(x, x, x))

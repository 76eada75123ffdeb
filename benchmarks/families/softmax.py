import torch
from cases import Case, random, shape_of, size


def cases(library):
    for shape in (65536, 1024), (4096, 50257):
        yield from both_ways(library, "softmax", random(*shape))
        yield from both_ways(library, "log_softmax", random(*shape))


def both_ways(library, name, x):
    forward, backward = getattr(torch, name), getattr(torch, f"_{name}_backward_data")
    ours = getattr(library, name)
    yield Case(name, shape_of(x), (x,), ours, lambda x: forward(x, -1), size(x, x))
    yield Case(
        f"{name}_backward",
        shape_of(x),
        (torch.randn_like(x), ours(x)),
        getattr(library, f"{name}_backward"),
        lambda dy, y: backward(dy, y, -1, y.dtype),
        size(x, x, x),
    )

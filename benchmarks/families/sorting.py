import torch
from cases import Case, random, shape_of, size


def cases(library):
    for shape in (4096, 2048), (1, 2**22):
        yield sort(library, random(*shape))
        yield kthvalue(library, random(*shape))
    for rows, n, k in (256, 50257, 50), (256, 50257, 4096), (8, 128256, 50):
        yield topk(library, random(rows, n), k)
    yield mode(library, torch.randint(100, (8192, 1024), device="cuda").bfloat16())


def selection(kernel, shape, x, ours, peer):
    """Torch promises no index among ties, so ours need only point at the same value."""

    def check(actual, expected):
        values, indices = (tensor.view(len(x), -1) for tensor in actual)
        assert torch.equal(actual[0], expected[0])
        assert torch.equal(x.gather(1, indices), values)

    return Case(kernel, shape, (x,), ours, peer, size(x, *ours(x)), check=check)


def sort(library, x):
    def peer(x):
        return torch.sort(x, stable=True)

    return Case("sort", shape_of(x), (x,), library.sort, peer, size(x, *peer(x)))


def kthvalue(library, x):
    k = (x.shape[1] + 1) // 2
    ours, peer = (lambda x: library.kthvalue(x, k)), (lambda x: torch.kthvalue(x, k))
    return selection("kthvalue", f"{shape_of(x)}, median", x, ours, peer)


def topk(library, x, k):
    ours, peer = (lambda x: library.topk(x, k)), (lambda x: torch.topk(x, k))
    return selection("topk", f"{shape_of(x)}, k={k}", x, ours, peer)


def mode(library, x):
    def check(actual, expected):
        """On a GPU, torch takes any of the most frequent values."""
        ours, peers = ((x == values[:, None]).sum(1) for values, _ in (actual, expected))
        assert torch.equal(ours, peers)

    shape, moved = f"{shape_of(x)}, 100 values", size(x, *library.mode(x))
    return Case("mode", shape, (x,), library.mode, torch.mode, moved, check=check)

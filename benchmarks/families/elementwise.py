import torch
from cases import Case, random, size

COUNT, SHAPE = 2**26, "2^26"


def cases(library):
    a, b = random(COUNT), random(COUNT)
    yield Case("add", SHAPE, (a, b), library.add, torch.add, size(a, b, a))
    yield Case("frexp", SHAPE, (a,), library.frexp, torch.frexp, size(a, a) + 4 * COUNT)

    def arange(y):
        library.arange(y, -1.0, 2 / COUNT)
        return y

    def linspace(y):
        library.linspace(y, -1.0, 1.0)
        return y

    # The peers allocate their results, which takes no time on the device.
    like = {"dtype": a.dtype, "device": a.device}
    yield Case(
        "arange", SHAPE, (a,), arange, lambda _: torch.arange(-1, 1, 2 / COUNT, **like), size(a)
    )
    yield Case(
        "linspace", SHAPE, (a,), linspace, lambda _: torch.linspace(-1, 1, COUNT, **like), size(a)
    )

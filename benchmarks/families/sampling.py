import torch
from cases import Case, random, shape_of, size


def cases(library):
    weights = random(256, 50257).softmax(-1)
    for samples in 1, 4096:
        u = torch.rand(len(weights), samples, device="cuda")
        shape = f"{shape_of(weights)}, s={samples}"
        moved = size(weights, u) + 8 * u.numel()
        yield Case("multinomial", shape, (weights, u), library.multinomial, draw, moved, check=near)


def draw(weights, u):
    sums = weights.cumsum(-1, dtype=torch.float32)
    return torch.searchsorted(sums, u * sums[:, -1:], right=True)


def near(ours, peers):
    """Sums rounded in another order move a few draws to a neighbouring class."""
    assert (ours - peers).abs().max() <= 3
    assert (ours == peers).float().mean() > 0.9

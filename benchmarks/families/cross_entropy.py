import torch
from cases import Case, random, shape_of, size

SMOOTHING = 0.1
IGNORED = -100


def forward(x, labels):
    x = x.float()
    lse = x.logsumexp(-1)
    of_label = x.gather(-1, labels.clamp(min=0)[:, None])[:, 0]
    loss = lse - (1 - SMOOTHING) * of_label - SMOOTHING * x.mean(-1)
    return loss.masked_fill(labels == IGNORED, 0), lse


def fused_forward(x, labels):
    return torch.nn.functional.cross_entropy(x, labels, reduction="none", label_smoothing=SMOOTHING)


def backward(dloss, x, labels, lse):
    classes = x.shape[-1]
    is_label = torch.arange(classes, device=x.device) == labels[:, None]
    target = torch.where(is_label, 1 - SMOOTHING + SMOOTHING / classes, SMOOTHING / classes)
    scale = dloss.masked_fill(labels == IGNORED, 0)
    return (scale[:, None] * ((x - lse[:, None]).exp() - target)).to(x.dtype)


def cases(library):
    yield from both_ways(library, random(9472, 32320))
    yield from both_ways(library, random(2048, 128256))  # Llama 3


def both_ways(library, x):
    labels = torch.randint(x.shape[1], x.shape[:1], device="cuda")
    loss, lse = library.cross_entropy(x, labels, SMOOTHING)
    yield Case(
        "cross_entropy",
        shape_of(x),
        (x, labels),
        lambda x, labels: library.cross_entropy(x, labels, SMOOTHING),
        forward,
        size(x, labels, loss, lse),
        eager=fused_forward,
    )
    yield Case(
        "cross_entropy_backward",
        shape_of(x),
        (torch.randn_like(loss), x, labels, lse),
        lambda *tensors: library.cross_entropy_backward(*tensors, SMOOTHING),
        backward,
        size(loss, x, labels, lse, x),
    )

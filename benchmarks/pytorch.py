"""warpkernels.torch beside torch's own operators, as a PyTorch user meets them. Needs a GPU.

python benchmarks/pytorch.py build [host] [autocast] [transformer]
"""

import itertools
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import torch
from timing import describe_machine, load_library, median_seconds, print_header, print_row
from torch import nn
from torch.nn import functional

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from transformer import Plain, Size, Transformer, sequences

GPT_2 = Size(vocabulary=50_304, width=768, hidden=3072, heads=12, layers=12, length=1024)
LAYERS = 8


def wall_seconds(calls, batches, per_batch, wait):
    """They take turns. Without `wait`, the time is the host's: each batch finds the queue empty."""
    times = {name: [] for name in calls}
    for _ in range(batches + 2):
        for name, call in calls.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(per_batch):
                call()
            if wait:
                torch.cuda.synchronize()
            times[name].append((time.perf_counter() - start) / per_batch)
    return {name: statistics.median(seconds[2:]) for name, seconds in times.items()}


def print_pair(title, times, unit):
    ours, theirs = times["ours"], times["torch"]
    print_row(title, f"{ours / unit:.1f}", f"{theirs / unit:.1f}", f"{ours / theirs:.2f}")


def host(wrappers):
    print_header("Host time, 8 x 4096 bf16", "warpkernels, µs", "torch, µs", "Ratio")
    options = {"device": "cuda", "dtype": torch.bfloat16}
    x, dy = torch.randn(8, 4096, **options, requires_grad=True), torch.randn(8, 4096, **options)
    modules = {"ours": wrappers.LayerNorm(4096, **options), "torch": nn.LayerNorm(4096, **options)}
    weight, bias = modules["torch"].parameters()
    modules["ours"].weight, modules["ours"].bias = weight, bias
    functions = {
        "ours": lambda x: wrappers.layer_norm(x, weight, bias),
        "torch": lambda x: functional.layer_norm(x, (4096,), weight, bias),
    }

    def train(norm):
        y = x
        for _ in range(LAYERS):
            y = norm(y)
        torch.autograd.grad(y, (x, weight, bias), dy)

    for title, pair in ("`layer_norm`", functions), ("`LayerNorm`", modules):
        with torch.no_grad():
            calls = {name: partial(norm, x) for name, norm in pair.items()}
            print_pair(f"{title}, no grad", wall_seconds(calls, 101, 100, wait=False), 1e-6)
        calls = {name: partial(train, norm) for name, norm in pair.items()}
        times = wall_seconds(calls, 61, 5, wait=False)
        print_pair(f"{title}, forward and backward of {LAYERS} layers", times, 1e-6)


def autocast_cases(wrappers):
    """Each has the 16384 x 4096 elements of `x`, in some shape."""
    with torch.device("cuda"):
        x = torch.randn(16384, 4096, dtype=torch.bfloat16)
        labels, residual = torch.randint(4096, (16384,)), torch.randn(16384, 4096)
        freqs, bias = torch.randn(1024, 128), torch.randn(4, 4096)
        images = x.view(64, 64, 128, 128)
        nhwc = x.view(64, 64, 64, 256).movedim(-1, 1)

        def modules(name, x, *args, theirs=None, **named):
            return (
                x,
                getattr(wrappers, name)(*args, **named),
                (theirs or getattr(nn, name))(*args, **named),
            )

        return {
            "LayerNorm": modules("LayerNorm", x, 4096),
            "GroupNorm": modules("GroupNorm", images, 32, 64),
            "BatchNormNHWC": modules("BatchNormNHWC", nhwc, 256, theirs=nn.BatchNorm2d),
            "SyncBatchNorm": modules("SyncBatchNorm", images, 64),
            "DepthwiseConv2d": modules(
                "DepthwiseConv2d", images, 64, 64, 3, padding=1, groups=64, theirs=nn.Conv2d
            ),
            "softmax": (x, wrappers.softmax, lambda x: x.softmax(-1)),
            "log_softmax": (x, wrappers.log_softmax, lambda x: x.log_softmax(-1)),
            "scaled_softmax": (
                x.view(2, 2, 4096, 4096),
                *(
                    partial(home.scaled_softmax, scale=0.1, causal=True)
                    for home in (wrappers, Plain)
                ),
            ),
            "softmax_dropout": (
                x.view(4, 1, 4096, 4096),
                lambda x: wrappers.softmax_dropout(x, bias=bias, p=0.1),
                lambda x: functional.dropout((x + bias[:, None, None]).softmax(-1), 0.1),
            ),
            "cross_entropy": (
                x,
                *(partial(home.cross_entropy, target=labels) for home in (wrappers, functional)),
            ),
            "rope": (
                x.view(1024, 16, 32, 128),
                *(partial(h.rope, freqs=freqs) for h in (wrappers, Plain)),
            ),
            "add": (x, lambda x: wrappers.add(residual, x), lambda x: residual + x),
            "transpose": (x, wrappers.transpose, lambda x: x.mT.contiguous()),
        }


def autocast(wrappers):
    print_header("Device time under autocast, ours / torch's", "No grad", "Forward and backward")
    for title, (x, *pair) in autocast_cases(wrappers).items():
        x, inference, training = x.detach().requires_grad_(), {}, {}
        for name, function in zip(("ours", "torch"), pair, strict=True):
            forward = torch.autocast("cuda", torch.bfloat16)(lambda f=function, x=x: f(x))
            leaves = [x, *function.parameters()] if isinstance(function, nn.Module) else [x]
            dy = torch.randn_like(forward())
            inference[name] = torch.no_grad()(forward)
            training[name] = lambda f=forward, of=leaves, dy=dy: torch.autograd.grad(f(), of, dy)
        times = (median_seconds(calls, runs=20) for calls in (inference, training))
        print_row(f"`{title}`", *(f"{each['ours'] / each['torch']:.2f}" for each in times))


def training_step(ops, batch, is_compiled):
    size = GPT_2._replace(batch=batch)
    with torch.device("cuda"):
        model, tokens = Transformer(ops, size), sequences(size)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    model = torch.compile(model, fullgraph=True, dynamic=False) if is_compiled else model

    def step():
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(tokens)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def transformer(wrappers):
    print_header("A training step at GPT-2's size", "warpkernels, ms", "torch, ms", "Ratio")
    for is_compiled, batch in itertools.product((False, True), (8, 16)):
        homes = {"ours": wrappers, "torch": Plain}
        steps = {name: training_step(ops, batch, is_compiled) for name, ops in homes.items()}
        title = f"{'Compiled' if is_compiled else 'Eager'}, {batch} sequences"
        print_pair(title, wall_seconds(steps, 7, 3, wait=True), 1e-3)


if __name__ == "__main__":
    print(describe_machine())
    parts = {part.__name__: part for part in (host, autocast, transformer)}
    for name in sys.argv[2:] or parts:
        print()
        parts[name](load_library(Path(sys.argv[1])).torch)

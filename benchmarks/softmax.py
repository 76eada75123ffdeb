"""Bandwidth of the softmax kernels on a GPU, beside a device copy, torch eager and torch.compile.

warpbuild build --out build
python benchmarks/softmax.py build
"""

import argparse
from pathlib import Path

import timing
import torch
from families.softmax import PEERS

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def make_inputs(kernel, shape, dtype, offset):
    x = torch.randn(shape, device="cuda", dtype=dtype)
    inputs = [x]
    if kernel.endswith("_backward"):
        inputs = [torch.randn_like(x), PEERS[kernel.removesuffix("_backward")](x)]
    return [x.new_empty(offset + x.numel())[offset:].view(shape).copy_(one) for one in inputs]


def check(ours, peer, inputs):
    expected = peer(*(tensor.float() for tensor in inputs))
    error = (ours(*inputs) - expected).norm() / expected.norm()
    info = torch.finfo(inputs[0].dtype)
    # In a long row, the results of an f16 softmax are subnormal.
    subnormal = info.tiny * info.eps * expected.numel() ** 0.5 / expected.norm()
    if not error < max(info.eps, 1e-5) + subnormal:
        raise SystemExit(f"{ours.__name__} differs from torch by {error:.1e}")


def measure(library, kernel, inputs, with_compile):
    """GB/s of each contender, counting every tensor once."""
    ours, peer = getattr(library, kernel), PEERS[kernel]
    check(ours, peer, inputs)
    source, copy = inputs[0].clone(), torch.empty_like(inputs[0])  # aligned, whatever the input
    calls = {
        "copy": lambda: copy.copy_(source),
        "ours": lambda: ours(*inputs),
        "eager": lambda: peer(*inputs),
    }
    if with_compile:
        compiled = timing.compiled(peer)
        calls["compile"] = lambda: compiled(*inputs)
    return {
        name: (2 if name == "copy" else len(inputs) + 1) * copy.nbytes / seconds / 1e9
        for name, seconds in timing.median_seconds(calls).items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="the folder given to `warpbuild build --out`")
    parser.add_argument("--kernels", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--dtype", choices=DTYPES, default="bf16")
    parser.add_argument(
        "--cols", nargs="+", type=int, default=[128, 1000, 4096, 32768, 50257, 131072]
    )
    parser.add_argument("--elements", type=int, default=2**27, help="rows is this over cols")
    parser.add_argument("--offset", type=int, default=0, help="elements to misalign inputs by")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    options = parser.parse_args()
    library = timing.load_library(options.build)

    print(f"{timing.describe_machine()}; {options.dtype}; GB/s\n")
    titles = "Copy", "Eager", "Compiled", "Ours", "Of copy", "Of the faster peer"
    timing.print_header("Kernel", "Shape", *titles)
    for kernel in options.kernels:
        for cols in options.cols:
            shape = max(1, options.elements // cols), cols
            inputs = make_inputs(kernel, shape, DTYPES[options.dtype], options.offset)
            rates = measure(library, kernel, inputs, not options.no_compile)
            names = "copy", "eager", "compile", "ours"
            timing.print_row(
                f"`{kernel}`",
                "{} x {}".format(*shape),
                *(f"{rates[name]:.0f}" if name in rates else "-" for name in names),
                f"{rates['ours'] / rates['copy']:.1%}",
                f"{rates['ours'] / max(rates['eager'], rates.get('compile', 0)):.2f}x",
            )


if __name__ == "__main__":
    main()

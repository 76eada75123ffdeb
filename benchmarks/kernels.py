"""Speed of warpkernels on a GPU, beside a device copy, torch eager and torch.compile.

warpbuild build --out build
python benchmarks/kernels.py build --json speed.json
"""

import argparse
import functools
import importlib
import json
from pathlib import Path

import timing
import torch

PAGE = 4096
FAMILIES = sorted(path.stem for path in Path(__file__).with_name("families").glob("*.py"))


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def compare(ours, peers):
    """A guard against timing a broken call. The peer rounds along the way, so it is loose."""
    for index, (actual, expected) in enumerate(zip(as_tuple(ours), as_tuple(peers), strict=True)):
        if not expected.is_floating_point():
            assert torch.equal(actual, expected.to(actual.dtype)), f"result {index} differs"
            continue
        error = (actual.float() - expected.float()).norm() / expected.float().norm()
        assert error < 0.02, f"result {index} differs by {error:.1e}"


def measure(case, peers):
    """Seconds for each contender."""
    fresh = [[tensor.clone() for tensor in case.inputs] for _ in range(2)]  # some work in place
    (case.check or compare)(case.ours(*fresh[0]), case.peer(*fresh[1]))
    del fresh
    # A copy of a ragged size is a few microseconds slower, which would flatter us.
    source = torch.randn(case.moved // 4 // PAGE * PAGE, device="cuda", dtype=torch.bfloat16)
    functions = {"ours": case.ours}
    if "eager" in peers:
        functions["eager"] = case.eager or case.peer
    if "compiled" in peers and case.compiles:
        functions["compiled"] = timing.compiled(case.peer)
    calls = {name: functools.partial(one, *case.inputs) for name, one in functions.items()}
    calls["copy"] = functools.partial(torch.empty_like(source).copy_, source)
    return timing.median_seconds(calls)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="the folder given to `warpbuild build --out`")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--kernels", nargs="+", help="only these, of those families")
    parser.add_argument("--peers", nargs="*", default=["eager", "compiled"])
    parser.add_argument("--json", type=Path, help="where to write the figures")
    options = parser.parse_args()
    library = timing.load_library(options.build)

    results = {"machine": timing.describe_machine(), "cases": []}
    print(f"{results['machine']}; microseconds\n")
    titles = "Copy", "Eager", "Compiled", "Ours", "Of copy", "Of the faster peer"
    timing.print_header("Kernel", "Shape", *titles)
    for family in options.families:
        torch.manual_seed(0)
        for case in importlib.import_module(f"families.{family}").cases(library):
            if options.kernels and case.kernel not in options.kernels:
                continue
            seconds = measure(case, options.peers)
            peers = [seconds[name] for name in ("eager", "compiled") if name in seconds]
            names = "copy", "eager", "compiled", "ours"
            timing.print_row(
                f"`{case.kernel}`",
                case.shape,
                *(f"{seconds[name] * 1e6:.1f}" if name in seconds else "-" for name in names),
                f"{seconds['copy'] / seconds['ours']:.1%}",
                f"{min(peers) / seconds['ours']:.2f}x" if peers else "-",
            )
            about = {"family": family, "kernel": case.kernel, "shape": case.shape}
            results["cases"].append({**about, "bytes": case.moved, "seconds": seconds})
            if options.json:
                options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()

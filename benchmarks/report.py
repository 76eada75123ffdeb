"""Writes the table and the chart of the page on kernel speed, from the figures of kernels.py.

python benchmarks/report.py speed.json
"""

import argparse
import json
import re
import statistics
from pathlib import Path

from matplotlib import pyplot, rcParams

DOCS = Path(__file__).parents[1] / "docs/warpkernels"
APEX_FAMILIES = ("attention", "batch_norm", "cross_entropy", "rope", "transducer")
MARKERS = {
    "eager": {"label": "torch eager", "marker": "x", "color": "#777777"},
    "compiled": {"label": "torch.compile", "marker": "D", "color": "#e08214", "s": 16},
}


def of_copy(case, contender):
    return case["seconds"]["copy"] / case["seconds"][contender]


def row(case):
    seconds = case["seconds"]
    peer = min(seconds[name] for name in MARKERS if name in seconds)
    times = (seconds.get(name) for name in ("copy", "eager", "compiled", "ours"))
    cells = [f"`{case['kernel']}`", case["shape"], *(f"{t * 1e6:.0f}" if t else "-" for t in times)]
    cells += [f"{of_copy(case, 'ours'):.1%}", f"{peer / seconds['ours']:.2f} x"]
    return f"| {' | '.join(cells)} |"


def gain_over_compiled(cases):
    gains = [
        c["seconds"]["compiled"] / c["seconds"]["ours"] for c in cases if "compiled" in c["seconds"]
    ]
    return f"{statistics.geometric_mean(gains):.2f} x over {len(gains)} rows"


def figures(results):
    cases = results["cases"]
    apex = [case for case in cases if case["family"] in APEX_FAMILIES]
    lines = [
        f"Times are in microseconds. Measured on: {results['machine']}.",
        "",
        "The attention, batch norm, cross-entropy, RoPE and transducer families come from Apex.",
        "The geometric mean of their speed, relative to `torch.compile`, is "
        f"{gain_over_compiled(apex)}.",
        "",
        "| Kernel | Shape | Copy, µs | Eager | Compiled | Ours | Of copy | Of the faster peer |",
        "|---|---|--:|--:|--:|--:|--:|--:|",
    ]
    return "\n".join([*lines, *map(row, cases)])


def draw(results, path):
    cases = results["cases"]
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "warpkernels", "font.size": 8})
    figure, axes = pyplot.subplots(figsize=(9, 1 + 0.17 * len(cases)), layout="constrained")
    speeds = [100 * of_copy(case, "ours") for case in cases]
    axes.barh(range(len(cases)), speeds, color="#9ecae1", label="warpkernels")
    for name, style in MARKERS.items():
        timed = {i: 100 * of_copy(c, name) for i, c in enumerate(cases) if name in c["seconds"]}
        axes.scatter(list(timed.values()), list(timed), **{"s": 20, "zorder": 3, **style})
    axes.axvline(100, color="black", linewidth=0.7)
    axes.set_yticks(range(len(cases)), [f"{case['kernel']}, {case['shape']}" for case in cases])
    axes.set(ylim=(len(cases), -1), xlabel="Speed, in % of a copy of the bytes that must move")
    axes.tick_params(labeltop=True)
    axes.spines[["right", "top"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("figures", type=Path, help="the file given to `kernels.py --json`")
    results = json.loads(parser.parse_args().figures.read_text())
    page = DOCS / "kernel-speed.md"
    between = r"(?<=<!-- figures -->\n).*(?=\n<!-- end of figures -->)"
    page.write_text(re.sub(between, lambda _: figures(results), page.read_text(), flags=re.S))
    draw(results, DOCS / "kernel-speed.svg")


if __name__ == "__main__":
    main()

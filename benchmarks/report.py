"""Writes the table and the chart of the page on kernel speed, from the figures of kernels.py.

python benchmarks/report.py h100.json h200.json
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


def cells(case):
    seconds = case["seconds"]
    peer = min(seconds[name] for name in MARKERS if name in seconds)
    ours = seconds["ours"]
    return [f"{ours * 1e6:.1f}", f"{of_copy(case, 'ours'):.0%}", f"{peer / ours:.2f} x"]


def row(cases):
    """The same call on each card."""
    ((kernel, shape),) = {(case["kernel"], case["shape"]) for case in cases}
    words = [f"`{kernel}`", shape, *(cell for case in cases for cell in cells(case))]
    return f"| {' | '.join(words)} |"


def card(run):
    return run["machine"].split(",")[0].split()[1]


def gain_over_compiled(run):
    times = [case["seconds"] for case in run["cases"] if case["family"] in APEX_FAMILIES]
    gains = [one["compiled"] / one["ours"] for one in times if "compiled" in one]
    return f"{statistics.geometric_mean(gains):.2f} x over {len(gains)} rows on the {card(run)}"


def figures(runs):
    lines = [
        "The machines were:",
        "",
        *(f"- {run['machine']}" for run in runs),
        "",
        "The attention, batch norm, cross-entropy, RoPE and transducer families come from Apex.",
        "The geometric mean of their speed, relative to `torch.compile`, is",
        f"{', and '.join(map(gain_over_compiled, runs))}.",
        "",
        "| Kernel | Shape |" + "".join(f" {card(run)}, µs | Of copy | Of torch |" for run in runs),
        "|---|---|" + "--:|--:|--:|" * len(runs),
    ]
    calls = zip(*(run["cases"] for run in runs), strict=True)
    return "\n".join([*lines, *map(row, calls)])


def draw_card(run, axes):
    cases = run["cases"]
    speeds = [100 * of_copy(case, "ours") for case in cases]
    axes.barh(range(len(cases)), speeds, color="#9ecae1", label="warpkernels")
    for name, style in MARKERS.items():
        timed = {i: 100 * of_copy(c, name) for i, c in enumerate(cases) if name in c["seconds"]}
        axes.scatter(list(timed.values()), list(timed), **{"s": 20, "zorder": 3, **style})
    axes.axvline(100, color="black", linewidth=0.7)
    axes.set(title=card(run), ylim=(len(cases), -1), xlabel="Speed, in % of a copy")
    axes.tick_params(labeltop=True)
    axes.spines[["right", "top"]].set_visible(False)


def draw(runs, path):
    labels = [f"{case['kernel']}, {case['shape']}" for case in runs[0]["cases"]]
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "warpkernels", "font.size": 8})
    figure = pyplot.figure(figsize=(10, 1 + 0.17 * len(labels)), layout="constrained")
    (panels,) = figure.subplots(ncols=len(runs), sharex=True, sharey=True, squeeze=False)
    for run, axes in zip(runs, panels, strict=True):
        draw_card(run, axes)
    panels[0].set_yticks(range(len(labels)), labels)
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, nargs="+", help="each card's `kernels.py --json`")
    runs = [json.loads(path.read_text()) for path in parser.parse_args().runs]
    page = DOCS / "kernel-speed.md"
    between = r"(?<=<!-- figures -->\n).*(?=\n<!-- end of figures -->)"
    page.write_text(re.sub(between, lambda _: figures(runs), page.read_text(), flags=re.S))
    draw(runs, DOCS / "kernel-speed.svg")


if __name__ == "__main__":
    main()

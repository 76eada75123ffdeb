"""Writes kernel-reference.md from the headers of warpkernels' templates."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from warpbuild.model.expr import spell
from warpbuild.model.spec import Argument, Kernel, load_project

PAGE = Path(__file__).parent / "warpkernels/kernel-reference.md"
OPENING = """\
# Kernel reference

<!-- Generated from the templates' headers by `python docs/kernel_reference.py`. -->

Each entry shows how to call a kernel from Python, and then lists its arguments in the
[format's notation](../reference/format.md#arguments). For example, `x: in T[*rows, cols]` is an
input tensor of dtype `T`, with any number of leading dimensions. A call is refused unless each
`require` holds.

The [rules that hold for every kernel](kernels.md#what-holds-for-every-kernel) are not repeated
here.
"""


def family(kernel: Kernel) -> str:
    return kernel.path.parent.name.replace("_", " ").capitalize()


def parameter(argument: Argument) -> str:
    default = argument.python_default
    return argument.name if default is None else f"{argument.name}={default}"


def requirements(kernel: Kernel) -> list[str]:
    """Those that every case has, and that name only what the caller passes."""
    passed = {*kernel.dimensions, *(argument.name for argument in kernel.arguments)}
    passed |= {axis.name for axis in kernel.choices}
    first, *others = (
        [rule.text for rule in case.require if passed >= {s.name for s in rule.root.symbols()}]
        for case in kernel.cases
    )
    return [text for text in first if all(text in other for other in others)]


def entry(kernel: Kernel) -> Iterator[str]:
    results = ", ".join(output.name for output in kernel.outputs)
    call = f"{kernel.name}({', '.join(map(parameter, kernel.inputs))})"
    yield from (f"### {kernel.name}", "", "```", f"{results} = {call}" if results else call, "")
    yield from (f"{a.name}: {a.declaration}" for a in (*kernel.inputs, *kernel.outputs))
    yield from (f"{a.name} is one of {', '.join(map(spell, a.values))}" for a in kernel.choices)
    yield from (f"require: {text}" for text in requirements(kernel))
    yield from ("```", "", kernel.doc.strip(), "")


def page() -> str:
    kernels = sorted(load_project(PAGE.parents[2]).kernels, key=lambda k: (family(k), k.name))
    families = {title: list(members) for title, members in groupby(kernels, family)}
    lines = [OPENING, "| Family | Kernels |", "|---|---|"]
    for title, members in families.items():
        lines.append(f"| {title} | {', '.join(f'[{k.name}](#{k.name})' for k in members)} |")
    lines.append("")
    for title, members in families.items():
        lines += [f"## {title} family", "", *(line for k in members for line in entry(k))]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())

"""Reads a template: its YAML header, and the Jinja body below."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...base.errors import Location, Text, fail, unknown
from .. import limits
from ..expr import Kind
from ..targets import VENDORS
from .case import CaseReader
from .comparisons import check_rules, find_words
from .declarations import parse_declaration
from .extends import extend
from .interface import check_lists, check_tuned_macros, check_words
from .keys import BackwardKeys, CaseKeys, Flags, HeaderKeys, ProjectKeys
from .names import check_identifier, check_word
from .tuning import read_tunings
from .types import Axis, Kernel
from .yaml_reader import read_text, read_yaml

__all__ = ["find_folder", "kernel_name", "read_template"]

_OPENING = re.compile(r"^[ \t]*\{#---[^\S\n]*$", re.MULTILINE)
_CLOSING = re.compile(r"^[ \t]*---#\}", re.MULTILINE)
# Above the header, people also write comments as they do inside it.
_HASH_COMMENT = re.compile(
    r"[ \t]*#(?![ \t]*(?:define|undef|include|if|ifn?def|el(?:se|if)|endif|pragma|error|warning)\b)"
)
# A flag ends where the next begins, outside quotes. So `-DT=unsigned int` is one.
_QUOTED_OR_GAP = re.compile(r"""'[^']*'|"[^"]*"|(,?(?<!\s)\s+(?=--?[A-Za-z]))""")
_PASSES_ON = re.compile(r"-X\w+|--[\w-]+-options")  # its value is another tool's flags


def kernel_name(path: Path) -> str:
    return Text(path.name.partition(".")[0], Location(path))


def find_folder(base: Path, text: str) -> Path:
    folder = Path(os.path.normpath(base / text))
    if not folder.is_dir():
        remedy = "Create it, or correct the path: it starts from the folder of this file."
        raise fail(f"there is no folder '{text}'", text, remedy)
    return folder


def read_template(path: Path, root: Path, project: ProjectKeys) -> Kernel:
    name = kernel_name(path)
    check_identifier(name, "a kernel")
    header_text, body, start = _split(read_text(path), path)
    header, bases = extend(read_yaml(header_text, path, HeaderKeys), path)
    declarations = [parse_declaration(*item) for item in header.args.items()]
    if not any(declared.role in ("in", "out", "inout") for declared in declarations):
        remedy = "Declare one under `args`, such as `y: out f32[n]`."
        raise fail("the kernel takes no tensor", start, remedy)
    for case in header.cases:
        check_word(case, "a case")
    cases = header.cases or {Text("", start): CaseKeys()}
    _check_size(header, cases)
    readers = [CaseReader(case, keys, header, declarations) for case, keys in cases.items()]
    layers = [header, *header.cases.values()]
    folders = [
        path.parent,
        *(_header_folder(path, root, text) for layer in layers for text in layer.include_dirs),
        *(find_folder(root, text) for text in project.include_dirs),
    ]
    sources = tuple(dict.fromkeys(text for layer in layers for text in layer.sources))
    # Builds usually put a file's own folder on the search path, so that <name.h> finds it too.
    beside = (Path(os.path.normpath(folder / text)) for text in sources for folder in folders)
    folders += [file.parent for file in beside if os.path.isfile(file)]  # noqa: PTH113 (never raises)
    _check_same_interface(readers)
    read_cases = tuple(reader.read(project.defines) for reader in readers)
    words = find_words(read_cases)
    check_rules((rule for reader in readers for rule in reader.scope.rules), words, path)
    backward = header.backward
    kernel = Kernel(
        name=name,
        path=path,
        bases=bases,
        doc=header.doc.strip(),
        body=body,
        arguments=tuple(readers[0].arguments.values()),
        dimensions=tuple(readers[0].dimensions),
        choices=_merge_choices(readers),
        cases=read_cases,
        words=words,
        includes=tuple(dict.fromkeys(text for layer in layers for text in layer.includes)),
        sources=sources,
        include_dirs=tuple(dict.fromkeys(folders)),
        flags={v: (*_flags(project.flags, v), *_flags(header.flags, v)) for v in VENDORS},
        toolchain=project.toolchain,
        logical_warp=_logical_warp(header, cases),
        size_checks=_size_checks(header.size_checks or project.size_checks),
        backward=BackwardKeys(kernel=backward) if isinstance(backward, str) else backward,
        tunings={},
    )
    check_lists(kernel)
    check_tuned_macros(kernel)
    check_words(kernel)
    return replace(kernel, tunings=read_tunings(kernel, [reader.scope for reader in readers]))


def _split(text: str, path: Path) -> tuple[str, str, Location]:
    """The header and the body, each padded so that its lines keep their numbers."""
    opening = _OPENING.search(text)
    if not opening:
        remedy = "Start it with a line `{#---`, then `args` and `launch`, then a line `---#}`."
        raise fail("the template has no header", Location(path, 1), remedy)
    above = "\n".join(map(_without_hash_comment, text[: opening.start()].split("\n")))
    start = Location(path, above.count("\n") + 1)
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise fail("the header never ends", start, "Close it with a line `---#}`.")
    header = text[opening.end() : closing.start()]
    body = above + "\n" * header.count("\n") + text[closing.end() :]
    # Compilers disagree on whether a backslash with spaces after it continues a line.
    body = re.sub(r"\\[ \t]+$", r"\\", body, flags=re.MULTILINE)
    return "\n" * above.count("\n") + header, body, start


def _without_hash_comment(line: str) -> str:
    return "" if _HASH_COMMENT.match(line) and not re.search(r"#\}|\*/", line) else line


def _check_size(header: HeaderKeys, cases: Mapping[str, CaseKeys]) -> None:
    if len(cases) > limits.CASES:
        raise fail(
            f"more than {limits.CASES} cases", list(cases)[limits.CASES], "Split the kernel."
        )
    variants = 0
    for name, case in cases.items():
        axes = header.variants | case.variants
        variants += math.prod(map(len, axes.values()))
        if variants > limits.VARIANTS:
            cause = f"the axes give more than {limits.VARIANTS:,} variants"
            raise fail(cause, next(iter(axes), name), "Compute some of them as `constants`.")


def _header_folder(template: Path, root: Path, text: str) -> Path:
    from_root = not (template.parent / text).is_dir() and (root / text).is_dir()
    return find_folder(root if from_root else template.parent, text)


def _flags(flags: Flags, vendor: str) -> list[str]:
    if isinstance(flags, list):
        return _split_flags(flags)
    for key in flags:
        if key not in VENDORS:
            raise unknown("vendor", key, VENDORS)
    return _split_flags(flags.get(vendor, []))


def _split_flags(items: Sequence[str]) -> list[str]:
    """As one argument, `-DA=1 -DB=2` would define A alone, without a word."""
    flags: list[str] = []
    for item in items:
        passed_on = flags and _PASSES_ON.fullmatch(flags[-1])
        whole = passed_on or ("=" in item and _PASSES_ON.fullmatch(item.partition("=")[0]))
        marked = item if whole else _QUOTED_OR_GAP.sub(lambda m: "\0" if m[1] else m[0], item)
        flags += [Text(flag, item) for flag in marked.split("\0") if flag]
    return flags


def _size_checks(text: str | None) -> bool:
    if text not in (None, "true", "false"):
        raise fail(f"`size_checks` cannot be {text}", text, "Write false, or remove the key.")
    return text != "false"


def _logical_warp(header: HeaderKeys, cases: Mapping[str, CaseKeys]) -> int | None:
    texts = [case.logical_warp or header.logical_warp for case in cases.values()]
    for text in filter(None, texts):
        if text != "32":
            raise fail(f"`logical_warp` cannot be {text}", text, "Write 32, or remove the key.")
        if None in texts:
            remedy = (
                "Cases are compiled together: set it for all, or give this one its own template."
            )
            raise fail("only some cases have `logical_warp`", text, remedy)
    return 32 if texts[0] else None


def _check_same_interface(readers: Sequence[CaseReader]) -> None:
    def interface(reader: CaseReader) -> object:
        return reader.dimensions, [argument.c_fields for argument in reader.arguments.values()]

    first = readers[0]
    for reader in readers[1:]:
        if interface(reader) != interface(first):
            cause = (
                f"`args` means something else in the case '{reader.name}' than in '{first.name}'"
            )
            remedy = "Define the names that `args` uses in every case, or above `cases`."
            raise fail(cause, reader.name, remedy)


def _merge_choices(readers: Sequence[CaseReader]) -> tuple[Axis, ...]:
    merged: dict[str, Axis] = {}
    for reader in readers:
        for name in reader.choices:
            axis = reader.axes[name]
            earlier = merged[name].values if name in merged else ()
            merged[name] = Axis(name, axis.kind, tuple(dict.fromkeys(earlier + axis.values)))
    bits = 0
    for axis in merged.values():
        bits += len(axis.values) + (axis.kind is not Kind.DTYPE)
        if bits > limits.CHOICE_BITS:
            cause = f"the arguments choose among more than {limits.CHOICE_BITS} axis values"
            raise fail(cause, axis.name, "Pass some of them as ordinary scalars.")
    return tuple(merged.values())

"""Tells, with no compiler, whether a kernel could differ between targets of one width."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..base.text import decode
from ..model.manifest import Likeness, Manifest
from ..model.spec import Kernel, Project
from ..model.targets import parse_target

__all__ = ["conditions_in", "likenesses_of", "macros_may_differ"]

_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:n?def)?\b((?:.*\\\n)*.*)", re.MULTILINE)
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_COMMENT = re.compile(r"//.*|(?s:/\*.*?\*/)")
_SAME_EVERYWHERE = {"defined", "__cplusplus", "__FILE__", "__LINE__", "__VA_ARGS__", "WB_WARP_SIZE"}
# Whatever a compiler predefines is spelled like one of these.
_PREDEFINED = re.compile(r"\b(?:__[A-Z]\w*|__(?:gfx|amdgcn_)\w+|WB_(?:NVIDIA|AMD|SIM)\b)")
# These headers lay a tile out by the target's macros.
_TILES = re.compile(r"\b(?:wb/matrix|mma)\.h\b")
_OF_THE_TARGET = re.compile(r"\btarget\b|\bmax_shared_bytes\b")
_MACRO_FLAG = re.compile(r"-[DU]\w|--(?:un)?define-macro=")


def conditions_in(text: str) -> Iterator[tuple[int, str]]:
    """The line and the expression of each #if."""
    return ((text.count("\n", 0, m.start()) + 1, m[1]) for m in _CONDITION.finditer(text))


def macros_may_differ(kernel: Kernel, texts: Iterable[str]) -> bool:
    """False only if preprocessing these gives the same on every target of a width."""
    if len({tuple(filter(_MACRO_FLAG.match, flags)) for flags in kernel.flags.values()}) > 1:
        return True
    code = _COMMENT.sub("", "\n".join(texts))
    if _TILES.search(code):
        return True
    tested = set(re.findall(r"\b[A-Za-z_]\w*", " ".join(_CONDITION.findall(code))))
    foreign = tested - set(_DEFINITION.findall(code))
    return bool({*foreign, *_PREDEFINED.findall(code)} - _SAME_EVERYWHERE)


def likenesses_of(kernel: Kernel, project: Project, manifest: Manifest) -> list[Likeness]:
    """A checked build has worked them out. Of another build, only so much can be told."""
    if manifest.checked:
        return manifest.likenesses[kernel.name]
    built = {code.target for code in manifest.code_objects if code.kernel == kernel.name}
    paths = [project.root / name for name in manifest.sources[kernel.name]]
    texts = [decode(p.read_bytes()) for p in paths if p != project.file and p.is_file()]
    constants = (constant for case in kernel.cases for constant in case.constants)
    is_blind = not (
        len(texts) < len(paths) - 1
        or kernel.tunings
        or macros_may_differ(kernel, texts)
        or any(_OF_THE_TARGET.search(_COMMENT.sub("", text)) for text in texts)
        or any(set(constant.by_target) != {"default"} for constant in constants)
    )
    has_guards = any(re.search(r"\bWB_(NVIDIA|AMD|SIM)\b", text) for text in texts)
    remedy = "Test the build that `warpbuild test` makes, or use --device on such a GPU."
    likenesses = []
    for target in dict.fromkeys([*(t.name for t in project.targets), *manifest.targets]):
        generic = f"sim{parse_target(target).warp_size}"
        names = [*[f"sim:{target}"] * (not has_guards), *[generic] * is_blind]
        if target.startswith("sim") or any(
            n in manifest.targets and n not in built for n in (target, *names)
        ):
            continue  # `build_if` has left it out
        if simulator := next((name for name in names if name in built), ""):
            likenesses.append(Likeness([target], simulator))
        else:
            obstacle = (
                f"The build has no {generic}." if is_blind else f"It may differ from {generic}."
            )
            likenesses.append(Likeness([target], obstacle=obstacle, remedy=remedy))
    return likenesses

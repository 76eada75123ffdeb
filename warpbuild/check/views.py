"""Turns a preprocessed file into text that the grammar can parse, with nothing moved.

The arms of an #if that hold whole statements are all kept, one below the other. Where they hold
fragments, each view of the file keeps one. Qualifiers, and macros for them, are blanked out.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .grammar import WORD, blank, closing
from .macros import Macros
from .passes import AMD_CARDS
from .source import Branch, Site, Source

__all__ = ["views", "without_qualifiers"]

_MOST_VIEWS = 4
_QUALIFIERS = frozenset((
    "__device__", "__host__", "__global__", "__forceinline__", "__forceinline", "__noinline__",
    "__inline__", "__restrict__", "__restrict", "__constant__", "__managed__", "__grid_constant__",
    "WB_BODY", "WB_INLINE",
))  # fmt: skip
_WITH_ARGUMENTS = frozenset((
    "__launch_bounds__", "__align__", "alignas", "__attribute__", "__declspec", "_Pragma",
    "__cluster_dims__", "__maxnreg__", "WB_ENTRY",
))  # fmt: skip
_SPECIFIERS = frozenset(("static", "inline", "extern", "constexpr", "void", "nodiscard"))
_CANDIDATE = re.compile(r"[_A-Za](?<!\w.)(?:(?<=_)\w+|(?<!a)[A-Z0-9_]{2,}|lignas)\b", re.ASCII)
_LOOKS_LIKE_QUALIFIER = re.compile(
    r"DEVICE|HOST|INLINE|GLOBAL|LAMBDA|RESTRICT|LAUNCH_BOUNDS|UNROLL|NAMESPACE"
    r"|_(API|EXPORT|FUNC|FUNCTION|KERNEL|HD|ATTR|UNUSED)$"
)
_BEFORE_A_DECLARATION = re.compile(r"\s+[A-Za-z_]|\s*[}\[]")
_CALL = re.compile(r"\w\s*\(")
_CLASS = re.compile(r"\s+(?!final\b)\w+\s*(?:final\s*)?[:{]")
_OPENS = re.compile(r"\s*\(")
_WORTH_A_VIEW = re.compile(r"\b(32|64)|warp|wave|lane|shfl|ballot|mask", re.IGNORECASE)
_JINJA_TAG = re.compile(r"\{%.{0,2000}?%\}|\{#.{0,2000}?#\}", re.DOTALL)
_JINJA_VALUE = re.compile(r"\{\{[^{}\n]*\}\}")


def views(source: Source, macros: Macros) -> Iterator[tuple[str, str]]:
    """Each view with its qualifiers, and without."""
    code = source.code
    if "{%" in code:  # a source that another tool renders
        code = _JINJA_TAG.sub(lambda match: blank(match[0]), code)
        code = _JINJA_VALUE.sub(lambda match: "j" * len(match[0]), code)
    dead = [arm for group in source.groups for arm in group if not arm.passes]
    code = _without(code, dead)
    choices: list[list[Branch]] = []
    for group in reversed(source.groups):  # inner ones first
        arms = [arm for arm in group if arm.passes]
        if len(arms) > 1 and not all(_is_whole(code[arm.start : arm.end]) for arm in arms):
            choices.append(sorted(arms, key=lambda arm: not arm.passes & AMD_CARDS))
    for index in range(_MOST_VIEWS):
        fresh = (arm for arms in choices for arm in arms[index : index + 1])
        if index and not any(_WORTH_A_VIEW.search(code, arm.start, arm.end) for arm in fresh):
            continue
        others = [arm for arms in choices for arm in arms if arm is not arms[index % len(arms)]]
        view = _without(code, others)
        yield view, without_qualifiers(view, source, macros)


def _without(code: str, arms: list[Branch]) -> str:
    pieces, position = [], 0
    for arm in sorted(arms, key=lambda arm: arm.start):
        if arm.start >= position:
            pieces += [code[position : arm.start], blank(code[arm.start : arm.end])]
            position = arm.end
    return "".join([*pieces, code[position:]])


def _is_whole(text: str) -> bool:
    text = text.strip()
    balanced = text.count("{") == text.count("}") and text.count("(") == text.count(")")
    return not text or (balanced and text[-1] in ";}" and not text.startswith(("else", "{")))


def _is_qualifier(name: str, source: Source, macros: Macros, depth: int = 0) -> bool:
    if name in _QUALIFIERS or name in _WITH_ARGUMENTS:
        return True
    found = macros.visible(name, Site(source, len(source.lines.starts))) if depth < 6 else []
    for macro, _ in found:
        body = macro.body or ""
        while (call := _CALL.search(body)) and (end := closing(body, call.end() - 1)):
            body = body[: call.end() - 1] + body[end:]
        words = set(WORD.findall(body))
        if re.search(r"[^\w\s\[\]\"]|\b\d", body) or words == {"void"}:
            return False
        if not all(_is_qualifier(w, source, macros, depth + 1) for w in words - _SPECIFIERS):
            return False
    return bool(found)


def without_qualifiers(code: str, source: Source, macros: Macros) -> str:
    known: dict[str, bool] = {}
    pieces, position = [], 0
    for match in _CANDIDATE.finditer(code):
        name, end = match[0], match.end()
        if name not in known:
            known[name] = _is_qualifier(name, source, macros)
        guessed = not known[name] and (
            _LOOKS_LIKE_QUALIFIER.search(name)
            or (code.endswith(("class ", "struct "), 0, match.start()) and _CLASS.match(code, end))
        )
        if match.start() < position or not (known[name] or guessed):
            continue
        definitions = macros.by_name.get(name, ())
        takes_arguments = name in _WITH_ARGUMENTS or "LAUNCH_BOUNDS" in name
        takes_arguments |= any(macro.parameters is not None for macro in definitions)
        if takes_arguments and (opens := _OPENS.match(code, end)):
            end = closing(code, opens.end() - 1) or end
        after_captures = code[max(0, match.start() - 8) : match.start()].rstrip().endswith("]")
        if name.endswith("LAMBDA") and not after_captures and _OPENS.match(code, end):
            pieces += [code[position : match.start()], "[=]".ljust(end - match.start())]
            position = end
        elif known[name] or after_captures or _BEFORE_A_DECLARATION.match(code, end):
            pieces += [code[position : match.start()], blank(code[match.start() : end])]
            position = end
    return "".join([*pieces, code[position:]])

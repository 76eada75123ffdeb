"""What a build takes from this machine beside files: the user's own compilers, and its GPUs.

A receipt keeps each question with its answer, and asks again. A compiler's answer is the identity
that the cache's keys hold, so the two cannot disagree.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import BuildError

if TYPE_CHECKING:
    from ..spec import Project

__all__ = ["Fact", "facts_of", "still_hold"]

_Question = tuple[str, ...]
Fact = tuple[_Question, list[str]]


def facts_of(project: Project, machine: str) -> list[Fact]:
    """Call it before compiling, so that a compiler which changes meanwhile is seen next time."""
    chosen, vendors = project.keys.toolchain, {target.vendor for target in project.targets}
    needed = {
        ("nvcc", chosen.nvidia): "nvidia" in vendors and chosen.nvidia not in ("nvrtc", "nvrtc12"),
        ("clang", chosen.amd, chosen.hip): "amd" in vendors and chosen.amd != "zig",
        ("cc", chosen.host, machine): chosen.host != "zig",
    }
    questions = [question for question, is_needed in needed.items() if is_needed]
    facts: list[Fact] = [(question, _answer(question)) for question in questions]
    return facts if project.choice.gpus is None else [*facts, (("gpus",), project.choice.gpus)]


def still_hold(facts: Sequence[Fact]) -> bool:
    if not facts:
        return True
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor() as pool:  # each answer waits for other programs
        return all(pool.map(lambda fact: _answer(fact[0]) == fact[1], facts))


def _answer(question: _Question) -> list[str]:
    try:
        if question == ("gpus",):
            from ..targets.choice import visible_gpus

            return visible_gpus()
        return _identity(*question)
    except BuildError as error:  # the build reports it, if it needs what is missing
        return [problem.cause for problem in error.problems]


def _identity(kind: str, name: str, detail: str = "") -> list[str]:
    from ..toolchains.system import find_clang, find_host_compiler, find_nvcc, hip_identity

    if kind == "nvcc":
        return find_nvcc(name).identity
    if kind == "cc":
        return find_host_compiler(name, detail).identity
    clang = find_clang(name)
    return [*clang.identity, *(hip_identity(clang, detail) if detail == "rocm" else ())]

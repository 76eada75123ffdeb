"""What a build takes from this machine beside files: the user's own compilers, and its GPUs.

A receipt keeps each question with its answer, and asks again. A compiler's answer is the identity
that the cache's keys hold, so the two cannot disagree. Most builds have no such question, so each
answer imports what it needs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..base.errors import BuildError

if TYPE_CHECKING:
    from ..engine.receipt import Fact, Question
    from ..model.spec import Project

__all__ = ["answer", "facts_of"]


def facts_of(project: Project, machine: str) -> list[Fact]:
    """Call it before compiling, so that a compiler which changes meanwhile is seen next time."""
    from msgspec.structs import astuple

    chosen = project.keys.toolchain
    vendors = dict.fromkeys(target.vendor for target in project.targets)
    questions = [("vendor", vendor, *astuple(chosen)) for vendor in vendors]
    questions += [] if chosen.host == "zig" else [("host", chosen.host, machine)]
    facts = [(question, found) for question in questions if (found := answer(question))]
    return facts if project.choice.gpus is None else [*facts, (("gpus",), project.choice.gpus)]


def answer(question: Question) -> list[str]:
    try:
        return _answer(*question)
    except BuildError as error:  # the build reports it, if it needs what is missing
        return [problem.cause for problem in error.problems]


def _answer(subject: str, *details: str) -> list[str]:
    if subject == "gpus":
        from ..model.targets.choice import visible_gpus

        return visible_gpus()
    if subject == "host":
        from ..vendors.host import find_host_compiler

        return find_host_compiler(*details).identity
    from ..model.spec.keys import ToolchainKeys
    from ..vendors import ALL_VENDORS

    vendor, *names = details
    toolchain = ToolchainKeys(**dict(zip(ToolchainKeys.__struct_fields__, names, strict=True)))
    return ALL_VENDORS[vendor].own_compiler(toolchain) or []

"""Lets the targets of a family share a compiler's front end, where it would see the same code.

The newest is compiled first, and the others assemble its intermediate code. If that has an
instruction which one of them lacks, its assembler refuses, and the newest of the rest leads anew.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import replace

from ...base.text import encode
from ...engine.cache import digest
from ..resources import Resources
from .job import Job
from .runner import Results, try_jobs
from .survey.target_words import names_a_processor

__all__ = ["compile_in_families"]


def compile_in_families(
    jobs: Sequence[Job], resources: Resources, results: Results
) -> list[tuple[Job, str]]:
    """For each job, the one that did its work, with that one's key in `results`."""
    done: dict[int, tuple[Job, str]] = {}

    def run(title: str, some: dict[int, Job]) -> None:
        keyed = {index: (job, job.ingredients().key) for index, job in some.items()}
        try_jobs(title, {key: job for job, key in keyed.values()}, resources, results)
        done.update(keyed)

    families: dict[object, list[int]] = {}
    for index, job in enumerate(jobs):
        families.setdefault(_family(job) or index, []).append(index)
    pending = [
        sorted(family, key=lambda index: -jobs[index].compiler.target.processor.capability)
        for family in families.values()
    ]
    while pending:
        run("Compiling", {family[0]: jobs[family[0]] for family in pending})
        followers = {}
        for leader, *others in pending:
            if others and (output := results.outputs.get(done[leader][1])):
                lead = (
                    jobs[leader].compiler.target,
                    zlib.decompress(output.intermediate),
                    output.log,
                )
                for index in others:
                    if compiler := jobs[index].compiler.following(*lead):
                        followers[index] = replace(jobs[index], compiler=compiler)
        run("Assembling", followers)
        outputs = {index: results.outputs.get(done[index][1]) for index in followers}
        served = {index for index, output in outputs.items() if output and output.codes}
        rests = ([index for index in family[1:] if index not in served] for family in pending)
        pending = list(filter(None, rests))
    return [done[index] for index in range(len(jobs))]


def _family(job: Job) -> str:
    if not (family := job.compiler.family):
        return ""
    text, flags = (
        encode(job.source.without_target_name),
        list(map(encode, job.compiler.user_flags())),
    )
    texts = text, *flags, *job.headers.values()
    if any(names_a_processor(one) or job.compiler.uses_choosy_library(one) for one in texts):
        return ""
    return digest(family, job.source.unit.kernel.name, text)

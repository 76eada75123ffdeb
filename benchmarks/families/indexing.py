import itertools

import torch
from cases import Case, random, shape_of, size

ADD = 0


def cases(library):
    yield scatter(library)
    yield repeat_interleave(library)
    yield embedding_renorm(library)


def random_indices(count, rows):
    return torch.randint(rows, (count,), device="cuda")


def listed_bytes(table, indices):
    return size(table[indices.unique()])


def scatter(library):
    dst, updates = random(65536, 128), random(2**18, 1, 128)
    starts = random_indices(len(updates), len(dst))

    def ours(dst, starts, updates):
        library.scatter(dst, starts, updates, ADD)
        return dst

    return Case(
        "scatter",
        f"{len(starts)} into {shape_of(dst)}",
        (dst, starts, updates),
        ours,
        lambda dst, starts, updates: dst.index_add_(0, starts, updates[:, 0]),
        size(starts, updates) + 2 * listed_bytes(dst, starts),
    )


def repeat_interleave(library):
    repeats = random_indices(2**20, 65)
    total = int(repeats.sum())
    return Case(
        "repeat_interleave",
        f"{len(repeats)} counts of 0 to 64",
        (repeats,),
        lambda repeats: library.repeat_interleave(repeats, total),
        lambda repeats: torch.repeat_interleave(repeats, output_size=total),
        size(repeats) + 8 * total,
    )


def embedding_renorm(library):
    """Each contender has its own table, and a limit that falls so that every call scales it."""
    weight, start, fall = random(50257, 1024), 20.0, 0.98
    indices = random_indices(16384, len(weight))

    def contender(renorm):
        table, limits = weight.clone(), (start * fall**call for call in itertools.count())

        def call(indices):
            renorm(table, indices, next(limits), 2.0)
            return table

        return call

    limit = torch.tensor(start, device="cuda")

    def peer(indices):
        rows = weight[indices].float()
        norm = rows.norm(dim=1, keepdim=True)
        weight[indices] = torch.where(norm > limit, rows * (limit / (norm + 1e-7)), rows).bfloat16()
        limit.mul_(fall)
        return weight

    return Case(
        "embedding_renorm",
        f"{len(indices)} of {shape_of(weight)}",
        (indices,),
        contender(library.embedding_renorm),
        peer,
        size(indices) + 2 * listed_bytes(weight, indices),
        eager=contender(torch.embedding_renorm_),
    )

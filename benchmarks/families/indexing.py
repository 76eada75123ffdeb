import itertools

import torch
from cases import Case, random, shape_of, size

ADD = 0


def cases(library):
    yield scatter(library)
    yield repeat_interleave(library)
    yield embedding_renorm(library)
    yield embedding_backward(library)
    yield index_put_add(library)
    yield coalesce(library)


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
        lambda dst, starts, updates: dst.index_put_((starts,), updates[:, 0], accumulate=True),
        size(starts, updates) + 2 * listed_bytes(dst, starts),
        eager=lambda dst, starts, updates: dst.index_add_(0, starts, updates[:, 0]),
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


def embedding_backward(library):
    dy, rows = random(16384, 1024), 50257
    indices = random_indices(len(dy), rows)
    return Case(
        "embedding_backward",
        f"{len(indices)} of {rows} x {dy.shape[1]}",
        (dy, indices),
        lambda dy, indices: library.embedding_backward(dy, indices, rows),
        lambda dy, indices: torch.ops.aten.embedding_dense_backward(dy, indices, rows, -1, False),
        size(dy, indices) + rows * size(dy[0]),
    )


def index_put_add(library):
    dst, values = random(65536, 128), random(2**18, 128)
    indices = random_indices(len(values), len(dst))

    def ours(dst, indices, values):
        library.index_put_add(dst, indices, values)
        return dst

    return Case(
        "index_put_add",
        f"{len(indices)} into {shape_of(dst)}",
        (dst, indices, values),
        ours,
        lambda dst, indices, values: dst.index_put_((indices,), values, accumulate=True),
        size(indices, values) + 2 * listed_bytes(dst, indices),
    )


def coalesce(library):
    values, sizes = random(2**20, 64), (4096, 4096)
    distinct = torch.randperm(sizes[0] * sizes[1], device="cuda")[: len(values) // 2]
    places = torch.cat([distinct, distinct[random_indices(len(distinct), len(distinct))]])
    indices = torch.stack([places // sizes[1], places % sizes[1]])

    def peer(indices, values, _):
        shape = (*sizes, values.shape[1])
        result = torch.sparse_coo_tensor(indices, values, shape, check_invariants=False).coalesce()
        return result.indices(), result.values()

    def check(ours, theirs):
        out_indices, out_values, count = ours
        assert torch.equal(out_indices[:, :count], theirs[0])
        torch.testing.assert_close(out_values[:count], theirs[1])

    return Case(
        "coalesce",
        f"{shape_of(values)}, half repeats",
        (indices, values, torch.tensor(sizes, device="cuda")),
        library.coalesce,
        peer,
        2 * size(indices, values),
        compiles=False,
        check=check,
    )

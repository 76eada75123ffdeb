from cases import Case, random, shape_of, size

SUM = 0
SHAPES = (8192, 8192), (2**20, 16), (16, 2**20)


def cases(library):
    for shape in SHAPES:
        yield sum_of(library, "reduce_rows", random(*shape))
    for shape in SHAPES:
        yield sum_of(library, "reduce_columns", random(1, *shape))


def sum_of(library, name, x):
    ours = getattr(library, name)
    moved = size(x, x.sum(1))
    return Case(name, shape_of(x), (x,), lambda x: ours(x, SUM), lambda x: x.sum(1), moved)

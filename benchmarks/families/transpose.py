from cases import Case, random, shape_of, size


def cases(library):
    x = random(1, 8192, 8192)
    yield Case("transpose", shape_of(x), (x,), library.transpose, transposed, size(x, x))


def transposed(x):
    return x.transpose(1, 2).contiguous()

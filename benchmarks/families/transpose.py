from cases import Case, random, shape_of, size


def cases(library):
    for shape in (1, 8192, 8192), (32, 3, 224 * 224):  # the second is a batch of ImageNet
        x = random(*shape)
        yield Case("transpose", shape_of(x), (x,), library.transpose, transposed, size(x, x))


def transposed(x):
    return x.transpose(1, 2).contiguous()

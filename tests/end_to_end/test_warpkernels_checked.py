"""`warpbuild test` passes on every kernel of warpkernels."""

import pytest
from projects import REPOSITORY, warpbuild

FAMILIES = sorted({path.parent for path in REPOSITORY.glob("templates/*/*.cu.j2")})


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_family(tmp_path, family):
    kernels = [path.name.partition(".")[0] for path in family.glob("*.cu.j2")]
    result = warpbuild("test", REPOSITORY, "--kernels", ",".join(kernels), "--out", tmp_path)
    assert result.status == 0, result.err
    assert result.out.count("compared with its reference") == len(kernels)

"""`warpbuild test` passes on the kernels of warpkernels."""

import os
import shutil

import pytest
import yaml
from projects import REPOSITORY, warpbuild

FAMILIES = sorted({path.parent for path in REPOSITORY.glob("templates/*/*.cu.j2")})
# These would take CI past its hour. tests/kernels runs each of their variants too.
LONGEST = () if os.environ.get("WARPKERNELS_TEST_ALL") else ("batch_norm", "indexing", "sorting")
FAMILIES = [family for family in FAMILIES if family.name not in LONGEST]
# The others differ from these only in shared memory, or lack scatter's assembly. Each adds a run.
TARGETS = ["sm_90", "gfx942"]
MATRIX_TARGETS = [*TARGETS, "gfx950"]  # which has larger tiles


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_family(tmp_path, family):
    kernels = [path.name.partition(".")[0] for path in family.glob("*.cu.j2")]
    shutil.copytree(REPOSITORY / "templates", tmp_path / "templates")
    keys = yaml.safe_load((REPOSITORY / "targets.yaml").read_text())
    keys["targets"] = MATRIX_TARGETS if family.name == "matrix" else TARGETS
    del keys["release"]
    (tmp_path / "targets.yaml").write_text(yaml.safe_dump(keys))
    result = warpbuild("test", tmp_path, "--kernels", ",".join(kernels))
    assert result.status == 0, result.err
    assert result.out.count("compared with its reference") == len(kernels)

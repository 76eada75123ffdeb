"""What the docs say of warpkernels' templates. Their results are tested in kernels/."""

import runpy

import pytest
from library_scope import copy_library
from projects import REPOSITORY, warpbuild

from warpbuild.build.plan import plan
from warpbuild.model.spec import Overrides, load_project


def units(kernel):
    found = plan(
        load_project(REPOSITORY, Overrides(targets=["gfx1100", "gfx942"], kernels=[kernel]))
    )
    return sorted(found, key=lambda unit: unit.target.warp_size)


def test_the_reference_is_current():
    generator = runpy.run_path(str(REPOSITORY / "docs/kernel_reference.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "run docs/kernel_reference.py"


def test_the_tuning_files_are_current(tmp_path):
    tuned = [path.name.partition(".")[0] for path in REPOSITORY.glob("templates/*/*.tuned.yaml")]
    options = "--kernels", ",".join(tuned), "--targets", "sm_90", "--out", tmp_path
    result = warpbuild("build", REPOSITORY, *options)
    assert result.status == 0
    assert ".tuned.yaml" not in result.err


def test_modes_least_size_is_two_warps():
    sizes = [{v.values["size"] for v in u.variants if "size" in v.values} for u in units("mode")]
    assert sizes == [{64, 128}, {128}]


def test_a_block_that_is_not_whole_warps_fails_that_targets_build(tmp_path):
    copy_library(tmp_path)
    template = tmp_path / "templates/indexing/embedding_renorm.cu.j2"
    template.write_text(template.read_text().replace("threads: 128", "threads: 96"))
    options = "--kernels", "embedding_renorm", "--targets", "sm_90,gfx942"
    result = warpbuild("build", tmp_path, *options)
    assert result.status == 1
    assert "'threads % warp_size == 0' does not hold" in result.err
    assert "gfx942" in result.err
    assert "sm_90" not in result.err


@pytest.mark.parametrize(
    ("kernel", "widths"), [("reduce_columns", [32, 32]), ("reduce_rows", [32, 64])]
)
def test_one_reduction_keeps_32_lanes(kernel, widths):
    assert [unit.warp_size for unit in units(kernel)] == widths

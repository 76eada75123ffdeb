"""`warpbuild test` passes on the kernels of warpkernels."""

import pytest
from library_scope import TEMPLATES, copy_library, sample_or_all
from projects import warpbuild

# Between them they have a gradient, tuned variants, tiles, lists, steps, atomics and scratch.
KERNELS = sample_or_all(
    *("cross_entropy", "cross_entropy_backward", "linear", "adamw", "reduce_rows", "scatter"),
    *("rms_norm", "rms_norm_backward", "multinomial", "transpose"),
)
FAMILIES = sorted({TEMPLATES[kernel].parent.name for kernel in KERNELS})
# The others differ from these only in shared memory, or lack scatter's assembly. Each adds a run.
TARGETS = ["sm_90", "gfx942"]
MATRIX_TARGETS = [*TARGETS, "gfx950"]  # which has larger tiles


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_family(tmp_path, family):
    kernels = [kernel for kernel in KERNELS if TEMPLATES[kernel].parent.name == family]
    copy_library(tmp_path, targets=MATRIX_TARGETS if family == "matrix" else TARGETS)
    result = warpbuild("test", tmp_path, "--kernels", ",".join(kernels))
    assert result.status == 0, result.err
    assert result.out.count("compared with its reference") == len(kernels)

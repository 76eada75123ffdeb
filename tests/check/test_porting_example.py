"""Keeps docs/guides/porting.md true."""

import re

import numpy as np
from projects import REPOSITORY, load, warpbuild

EXAMPLE = REPOSITORY / "examples/porting"
GUIDE = (REPOSITORY / "docs/guides/porting.md").read_text()


def test_the_guide_shows_the_example_and_what_check_says(monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    result = warpbuild("check", "original.cu")
    assert result.status == 1
    assert f"```\n{result.out}```" in GUIDE
    texts = [path.read_text() for path in (EXAMPLE / "original.cu", *EXAMPLE.glob("templates/*"))]
    blocks = re.findall(r"(?s)```(?:cpp|jinja)\n(.*?)```", GUIDE)
    assert len(blocks) == 3
    assert all(any(block in text for text in texts) for block in blocks)


def test_the_kernels_moved_unchanged_and_are_clean():
    for name in ("row_mean", "pack_signs"):
        moved = (EXAMPLE / f"templates/{name}.cuh").read_text()
        assert moved in (EXAMPLE / "original.cu").read_text()
    assert warpbuild("check", EXAMPLE / "templates").status == 0


def test_the_port_is_right_at_both_widths(tmp_path):
    result = warpbuild("build", EXAMPLE, "--out", tmp_path)
    assert (result.status, result.err) == (0, "")
    ported = load(tmp_path)
    x = np.random.default_rng(0).normal(size=(9, 128)).astype(np.float32)
    for target in ("sim32", "sim64"):
        with ported.use(target):
            means, words = ported.row_mean(x), ported.pack_signs(x.ravel())
        np.testing.assert_allclose(means, x.mean(axis=1), atol=1e-6)
        np.testing.assert_array_equal(words, np.packbits(x < 0, bitorder="little").view(np.uint32))

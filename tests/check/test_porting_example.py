"""Keeps docs/guides/porting.md true."""

import re
import shutil

import numpy as np
import pytest
from projects import REPOSITORY, load, warpbuild

pytestmark = pytest.mark.slow

EXAMPLE = REPOSITORY / "examples/porting"
GUIDE = (REPOSITORY / "docs/guides/porting.md").read_text()


def test_the_guide_shows_the_example_and_what_check_says(monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    result = warpbuild("check", "csrc/ops.cu")
    assert result.status == 1
    assert f"```\n{result.out}```" in GUIDE
    texts = [path.read_text() for path in (EXAMPLE / "csrc/ops.cu", *EXAMPLE.glob("templates/*"))]
    blocks = re.findall(r"(?s)```(?:cpp|jinja)\n(.*?)```", GUIDE)
    assert len(blocks) == 3
    assert all(any(block in text for text in texts) for block in blocks)


def test_the_templates_are_clean():
    result = warpbuild("check", EXAMPLE / "templates")
    assert (result.status, result.out) == (0, "")


def test_the_port_is_right_at_both_widths(tmp_path):
    result = warpbuild("build", EXAMPLE, "--out", tmp_path)
    assert (result.status, result.err) == (0, "")
    ported = load(tmp_path)
    x = np.random.default_rng(0).normal(size=(9, 128)).astype(np.float32)
    for target in ("sim32", "sim64"):
        with ported.use(target):
            means, words = ported.row_mean(x), ported.pack_signs(x.ravel())
            halves = ported.row_mean(x.astype(np.float16))
        np.testing.assert_allclose(means, x.mean(axis=1), atol=1e-6)
        np.testing.assert_allclose(halves, x.mean(axis=1), atol=1e-3)
        np.testing.assert_array_equal(words, np.packbits(x < 0, bitorder="little").view(np.int32))


def test_a_fault_that_a_template_reaches_is_reported_in_its_file(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    template = tmp_path / "templates/pack_signs.cu.j2"
    template.write_text(template.read_text().replace("logical_warp: 32\n", ""))
    result = warpbuild("check", template)
    assert re.findall(r"ops.cu:(\d+): warning", result.out) == ["26", "26"]

"""Generated code is pinned, so that a change to it is read in review. To accept a change:

WARPBUILD_UPDATE_REFERENCES=1 pytest tests/build/test_generated_code.py
"""

import ast
import os
import random
import re
from pathlib import Path

import pytest
from format_tour import FILES, KEYS, TEMPLATES
from projects import build, write_project
from tools import cc, run

from warpbuild.base.ctext import c_string
from warpbuild.build.host.wrapping import wrap_c

REFERENCE = Path(__file__).with_name("reference")
PINNED = (
    "include/pinned.h",
    "src/host/model.h",
    "src/host/library.c",
    "src/host/kernels/scaled_sum.c",
    "src/host/operators.c",
    "src/host/python.c",
    "python/pinned/__init__.py",
    "python/pinned/__init__.pyi",
    "python/pinned/torch_ops.py",
)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return build(REFERENCE / "project", out=tmp_path_factory.mktemp("pinned"))


@pytest.mark.parametrize("name", PINNED)
def test_a_file_is_as_its_reference(out, name):
    # The sizes of code objects depend on the compilers' versions.
    text = re.sub(r"(_sum \+) [\d, ]+", r"\1 N, N, N", (out / name).read_text())
    reference = REFERENCE / f"{Path(name).name}.ref"
    if os.environ.get("WARPBUILD_UPDATE_REFERENCES"):
        reference.write_text(text)
    assert text == reference.read_text()


def test_no_line_of_c_or_of_a_stub_is_too_long(out, tmp_path):
    tour = build(write_project(tmp_path, TEMPLATES, "sim32", "tour", FILES, KEYS))
    for folder in (out, tour):
        for pattern in ("include/*.h", "src/host/**/*.[ch]", "python/*/__init__.py*"):
            for path in folder.glob(pattern):
                assert max(map(len, path.read_text().splitlines())) <= 100, path


def test_a_stubs_docstring_keeps_its_text(out):
    *_, function = ast.parse((out / "python/pinned/__init__.pyi").read_text()).body
    assert 'show how a "docstring" is wrapped.' in " ".join(ast.get_docstring(function).split())


def test_wrapping_changes_no_string(tmp_path):
    rng = random.Random(0)
    pieces = [*'"\\\n ,(){}?*/', "é", "\\n", "word ", "/* ", " */", "x" * 70]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(80))) for _ in range(300)]
    calls = "".join(f'  printf("%s%c", {c_string(text)}, 1); /* a remark */\n' for text in texts)
    source = wrap_c(f"#include <stdio.h>\nint main(void) {{\n{calls}}}\n")
    assert max(map(len, source.splitlines())) <= 100
    (tmp_path / "main.c").write_text(source)
    cc("main.c", "-o", "main", cwd=tmp_path)
    assert run(tmp_path / "main").split("\1")[:-1] == texts

"""wb::store stays 16 bytes wide in code where NVRTC splits a plain store: the softmax's."""

import re

from projects import REPOSITORY, build
from tools import run


def test_nvidia_stores_are_wide(tmp_path):
    out = build(REPOSITORY, "--kernels", "softmax", "--targets", "compute_90", out=tmp_path)
    ptx = run("cuobjdump", "--dump-ptx", out / "fatbin/softmax.fatbin")
    functions = [text for text in ptx.split(".entry ")[1:] if "_reduce(" not in text]
    assert len(functions) > 30
    for text in functions:
        widths = re.findall(r"\bst\.global\.(v\d)?", text)
        # Single elements are stored only before the first vector and after the last.
        assert set(widths) == {"v4", ""}, text[:40]
        assert widths.count("") <= widths.count("v4"), text[:40]

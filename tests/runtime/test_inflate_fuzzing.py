"""No input makes the runtime's inflate crash, or differ from zlib."""

import os
from pathlib import Path

import pytest
from tools import run

from warpbuild.base.paths import RUNTIME_DIR

EXAMPLES = int(os.environ.get("WARPBUILD_FUZZ_EXAMPLES", "200"))


@pytest.mark.slow
def test_inflate_under_a_fuzzer(tmp_path):
    harness = Path(__file__).with_name("fuzz_inflate.c")
    flags = ("-O1", "-g", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all")
    sources = (harness, RUNTIME_DIR / "inflate.c")
    run("clang-22", *flags, f"-I{RUNTIME_DIR}", *sources, "-lz", "-o", tmp_path / "fuzz")
    # libFuzzer reads a peak of memory that it has inherited from pytest, so limit only allocations.
    limits = ("-max_len=600", "-rss_limit_mb=0", "-malloc_limit_mb=2048")
    run(tmp_path / "fuzz", "-seed=1", f"-runs={EXAMPLES * 1000}", *limits, cwd=tmp_path)

"""Files that are saved oddly, broken, or huge."""

import os
import random

import pytest
from checking import MASK, assert_as_marked, found_in
from projects import warpbuild
from rule_cases import CASES

SOURCE = f"// café\n#define TWO \\\n  2\n{MASK}"
FOUND = {("a.cu", 4, "narrow-lane-mask")}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings(tmp_path, encoding, newline):
    (tmp_path / "a.cu").write_bytes(SOURCE.replace("\n", newline).encode(encoding))
    assert found_in(tmp_path) == FOUND


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_other_alphabets_move_nothing(tmp_path, encoding):
    source = f'auto s = "{"é€" * 40}";\nint größe;\n#define\xa0ALL 0xffffffff\n'
    (tmp_path / "a.cu").write_bytes((source + MASK.replace("0xffffffff", "ALL")).encode(encoding))
    assert found_in(tmp_path) == FOUND


def test_what_is_skipped_is_named(tmp_path):
    (tmp_path / "a.cu").write_text(SOURCE)
    (tmp_path / "binary.h").write_bytes(b"\x7fELF\0\0\0\1")
    (tmp_path / "huge.h").write_bytes(b"0," * (5 << 20))
    (tmp_path / "dangling.cu").symlink_to("nowhere")
    (tmp_path / "loop.cu").symlink_to("loop.cu")
    (tmp_path / "circle").symlink_to(".")
    (tmp_path / ".cache").mkdir()
    (tmp_path / "notes.txt").write_text("")
    os.mkfifo(tmp_path / "pipe.cu")
    result = warpbuild("check", tmp_path, tmp_path / "notes.txt")
    for name in ("binary.h", "huge.h", "dangling.cu", "loop.cu", ".cache", "notes.txt", "pipe.cu"):
        assert f"{name}: note: skipped: " in result.err
    assert result.err.endswith("Checked 1 file: 1 finding.\n")


def test_a_name_that_is_not_utf8(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.cu")).write_text(MASK)
    for form in ("json", "sarif", "github"):
        result = warpbuild("check", "--format", form, tmp_path)
        assert result.status == 1
        assert "narrow-lane-mask" in result.out


def test_deep_nesting_is_named_and_the_rest_is_checked(tmp_path):
    deep = f"__device__ int g() {{ return {'(' * 3000}warpSize{')' * 3000}; }}"
    long = f"__device__ int h() {{ return warpSize{' + 1' * 3000}; }}"
    (tmp_path / "a.cu").write_text(f"{deep}\n{long}\n\n{MASK}")
    assert found_in(tmp_path) == FOUND
    notes = warpbuild("check", tmp_path).err
    assert notes.count("skipped") == 1
    assert "a.cu:1: note: skipped: this definition nests too deeply" in notes


def test_definitions_that_never_end(tmp_path):
    doubling = "".join(f"#define M{n + 1} (M{n} + M{n})\n" for n in range(40))
    source = (
        f"#define M0 warpSize\n{doubling}#if M40\n#endif\n#define A B\n#define B A\n"
        "constexpr int kWarpSize = kOther, kOther = kWarpSize;\n"
        "using T = U; using U = T; struct P : Q {}; struct Q : P {};\n"
        "__device__ int again(int n) { T m = __ballot(n); return again(n + warpSize) + P::x; }\n"
        "__device__ int g() { return M40 + A + kOther; }\n"
        f"{MASK[:-1]}  //! narrow-lane-mask\n"
    )
    assert_as_marked(tmp_path, {"a.cu": source})


def test_text_that_does_not_parse(tmp_path):
    source = """
        #endif
        BEGIN_LIBRARY_NAMESPACE
        #ifdef USE_ROCM
        __global__ void k(int *x, int extra) {
        #else
        __global__ void k(int *x) {
        #endif
          FOR_EACH(i, 4) { x[i] = 0 }
          unsigned m = __ballot(*x);  //! narrow-ballot
        }
        class EXPORTED Plan {
          int blocks(int n) { return n / C10_WARP_SIZE; }  //! host-warp-constant
        };
        REGISTER(thing, <>, @) template <class> requires ??? ;
        __global__ void other_{{ name }}({% if a %} int a {% endif %}) {
          __syncwarp(0xffffffff);  //! narrow-lane-mask
        }
        #if 1
        /* never closed
    """
    assert_as_marked(tmp_path, {"a.cu": source})


def test_damaged_sources_never_crash(tmp_path):
    chance, texts = random.Random(0), list(CASES.values())
    for number in range(200):
        text = chance.choice(texts)
        for _ in range(3):
            at, donor = chance.randrange(len(text)), chance.choice(texts)
            start = chance.randrange(len(donor))
            text = text[:at] + donor[start : start + chance.randrange(30)] + text[at + 5 :]
        (tmp_path / f"{number}.cu").write_text(text)
    assert "Checked 200 files" in warpbuild("check", tmp_path).err


def test_a_function_that_does_not_parse_is_named(tmp_path):
    broken = "__device__ void g(int v) {\n  if (v) { BEGIN(v, { v = NAME;\n"
    (tmp_path / "a.cu").write_text(MASK + broken.replace("NAME", "warpSize"))
    (tmp_path / "no_warps.cu").write_text(MASK + broken)
    result = warpbuild("check", tmp_path)
    assert "a.cu:2: note: skipped: cannot parse this function" in result.err
    assert "no_warps.cu" not in result.err
    assert result.err.endswith("Checked 2 files: 2 findings.\n")

"""Constants that come from other files."""

from checking import MASK, assert_as_marked, found_in
from projects import warpbuild, write_files

WIDTH = """
#pragma once
#ifdef __GFX9__
#define WAVE 64
#else
#define WAVE 32
#endif
"""
HOST = "int blocks(int n) { return n / WAVE; }"
FOUND = "  //! host-warp-constant\n"


def test_headers_are_found_with_no_search_path(tmp_path):
    files = {
        "lib/include/lib/width.h": WIDTH,
        "lib/include/lib/all.h": '#include "width.h"\n',
        "app/src/a.cu": f"#include <lib/all.h>\n{HOST}{FOUND}",
        "app/src/b.cpp": f'#include "width.h"\n{HOST}{FOUND}',
        "app/src/c.hip": f'#include "..\\..\\lib\\include\\lib\\width.h"\n{HOST}{FOUND}',
    }
    assert_as_marked(tmp_path, files)


def test_one_file_finds_headers_anywhere_in_its_repository(tmp_path):
    files = {".git/HEAD": "", "x/y/width.h": WIDTH, "a/b.cu": f"#include <width.h>\n{HOST}{FOUND}"}
    assert_as_marked(tmp_path, files, "a/b.cu")


def test_a_header_with_a_name_outside_ascii(tmp_path):
    header = WIDTH.replace("WAVE", "SPAN")
    source = f'#include "größe.h"\n{HOST.replace("WAVE", "SPAN")}{FOUND}'
    assert_as_marked(tmp_path, {"größe.h": header, "a.cu": source})


def test_the_nearest_header_of_a_name_is_taken(tmp_path):
    files = {
        "gpu/include/common.h": WIDTH,
        "gpu/src/a.cu": f'#include "common.h"\n{HOST}{FOUND}',
        "cpu/include/common.h": "#define WAVE 4\n",
        "cpu/src/b.cu": f'#include "common.h"\n{HOST}\n',
    }
    assert_as_marked(tmp_path, files)


def test_a_header_sees_what_its_includer_defined(tmp_path):
    assert_as_marked(tmp_path, {"a.cu": f'{WIDTH}#include "b.inl"\n', "b.inl": HOST + FOUND})


def test_a_header_for_one_vendor(tmp_path):
    files = {
        "a.cu": """
            #ifdef USE_ROCM
            #include "amd.h"
            #else
            #include "nvidia.h"
            #endif
            int blocks(int n) { return n / WARP_SIZE; }  //! host-warp-constant
        """,
        "amd.h": "#define WARP_SIZE 64  //! vendor-implies-width\n",
        "nvidia.h": f"#define WARP_SIZE 32\n{MASK}",
    }
    assert_as_marked(tmp_path, files)


def test_a_cuda_switch_is_nvidias_only_beside_a_hip_one(tmp_path):
    body = f"#ifdef LIB_ENABLE_CUDA\n{MASK}#endif\n"
    files = {
        "a.cu": body,
        "b.cu": "#ifdef LIB_ENABLE_HIP\n#endif\n",
    }
    assert found_in(write_files(tmp_path, files)) == set()
    assert found_in(tmp_path / "a.cu") == {("a.cu", 2, "narrow-lane-mask")}


def test_cycles_and_long_chains(tmp_path):
    files = {f"h{n}.h": f'#include "h{n + 1}.h"\n#include "h0.h"\n' for n in range(1000)}
    files |= {"h1000.h": WIDTH, "a.cu": f'#include "a.cu"\n#include "h0.h"\n{HOST}{FOUND}'}
    assert_as_marked(tmp_path, files, "a.cu")


def test_code_on_cutlass_is_named_and_not_reported(tmp_path):
    write_files(tmp_path, {"a.cu": f"using Half = cutlass::half_t;\n{MASK}"})
    result = warpbuild("check", tmp_path)
    assert result.status == 0
    assert "a.cu: note: skipped: it is built on CUTLASS" in result.err

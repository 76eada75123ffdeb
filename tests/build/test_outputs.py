"""What a build writes, as the vendors' tools, a C program and a newcomer see it."""

import hashlib
import json
import re
import sys
import sysconfig

import pytest
from elftools.elf.elffile import ELFFile
from projects import REPOSITORY, build, warpbuild, write_files, write_project
from tools import cc, program, run

BLOCKS = dict(
    re.findall(r"```(yaml|jinja|python)\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.S)
)
STEPS = re.findall(
    r"```jinja\n(.*?)```", (REPOSITORY / "docs/reference/format.md").read_text(), re.S
)[2]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The README's first kernel, built with no program on the PATH."""
    folder = tmp_path_factory.mktemp("readme")
    templates = {"templates/row_sum.cu.j2": BLOCKS["jinja"], "templates/total.cu.j2": STEPS}
    write_files(folder, {"targets.yaml": BLOCKS["yaml"], **templates})
    table = run(sys.executable, "-m", "warpbuild", "build", cwd=folder, env={"PATH": ""})
    assert re.search(r"^gfx942 +64 +5 +\d+ +0 +[\d,]+ +[\d,]+$", table, re.M)
    return folder / "build"


def records(out, prefix=""):
    found = json.loads((out / "manifest.json").read_text())["code_objects"]
    return {
        r["target"]: r for r in found if r["kernel"] == "row_sum" and r["target"].startswith(prefix)
    }


def test_the_readmes_program_prints_what_it_says(out):
    printed = run(sys.executable, "-c", BLOCKS["python"], cwd=out / "python")
    assert printed.splitlines() == re.findall(r"print\(.*# (.*)", BLOCKS["python"])


def test_cuobjdump_reads_the_fat_binary_and_the_library(out, tmp_path):
    cuobjdump, fatbin = program("cuobjdump"), out / "fatbin/row_sum.fatbin"
    listed = ["sm_80.cubin", "sm_90.cubin", "sm_120.cubin", "sm_120.ptx"]
    for file, kernels in ((fatbin, 1), (out / "lib/libmykernels.so", 2)):
        listing = run(cuobjdump, "--list-elf", "--list-ptx", file)
        assert sorted(re.findall(r"sm_\d+\.\w+", listing)) == sorted(kernels * listed)
    usage = run(cuobjdump, "--dump-resource-usage", "--gpu-architecture", "sm_90", fatbin)
    registers = {
        name: int(count) for name, count in re.findall(r"Function (\w+):\s+REG:(\d+)", usage)
    }
    assert registers == {f["symbol"]: f["registers"] for f in records(out)["sm_90"]["functions"]}
    assert fatbin.stat().st_size < sum(r["size"] for r in records(out, "sm_").values()) / 2


def test_clang_offload_bundler_unpacks_the_amd_fat_binary(out, tmp_path):
    bundler = program("clang-offload-bundler-22", "clang-offload-bundler")
    common = ("--type=o", f"--input={out}/fatbin/row_sum.hipfb")
    ids = [line for line in run(bundler, "--list", *common).split() if "amdgcn" in line]
    assert sorted(name.partition("--")[2] for name in ids) == sorted(records(out, "gfx"))
    for name in ids:
        run(bundler, "--unbundle", *common, f"--targets={name}", f"--output={tmp_path}/code")
        code, record = (tmp_path / "code").read_bytes(), records(out)[name.partition("--")[2]]
        assert (len(code), hashlib.sha256(code).hexdigest()) == (record["size"], record["sha256"])


@pytest.mark.parametrize("file", ["lib/libmykernels.so", "python/mykernels/_native.abi3.so"])
def test_libraries_embed_the_code_need_only_libc_and_export_only_their_api(out, file):
    for fatbin in (out / "fatbin").iterdir():
        assert fatbin.read_bytes() in (out / file).read_bytes()
    with (out / file).open("rb") as stream:
        elf = ELFFile(stream)
        tags = elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
        assert {tag.needed.partition(".")[0] for tag in tags} <= {
            "libc",
            "libm",
            "libdl",
            "libpthread",
        }
        symbols = elf.get_section_by_name(".dynsym").iter_symbols()
        exported = {s.name for s in symbols if s.entry.st_shndx != "SHN_UNDEF"}
    api = set(re.findall(r"\b(mykernels_\w+)\(", (out / "include/mykernels.h").read_text()))
    assert exported == (api if file.startswith("lib") else {"PyInit__native"})


C_PROGRAM = r"""
#include <mykernels.h>
#include <stdio.h>
#include <stdlib.h>

static void show(mykernels_status status) {
  printf("%d %s\n", status, status ? mykernels_last_error() : "ok");
}

int main(void) {
  static float x[800], y[8];
  for (int i = 0; i < 800; i++) x[i] = i / 100;
  const mykernels_queue sim = mykernels_sim("sim64");
  const mykernels_row_sum_args good = {
      .T = MYKERNELS_F32, .x = x, .y = y, .rows = 8, .cols = 100, .scale = 0.5f};
  show(mykernels_row_sum(&good, sim));
  printf("%g\n", y[7]);

  mykernels_row_sum_args bad;
  bad = good, bad.T = 0, show(mykernels_row_sum(&bad, sim));
  bad = good, bad.x = NULL, show(mykernels_row_sum(&bad, sim));
  bad = good, bad.cols = -1, show(mykernels_row_sum(&bad, sim));
  bad = good, bad.cols = INT64_MAX, show(mykernels_row_sum(&bad, sim));
  show(mykernels_row_sum(NULL, sim));
  show(mykernels_row_sum(&good, mykernels_sim("sim16")));
  show(mykernels_row_sum(&good, (mykernels_queue){0}));

  mykernels_total_args total = {.x = x, .n = 800, .total = y};
  show(mykernels_total(&total, sim));
  show(mykernels_total_workspace(&total, sim, &total.workspace_bytes));
  total.workspace = (char *)malloc(total.workspace_bytes + 1) + 1;
  show(mykernels_total(&total, sim));
  printf("%g\n", y[0]);
  return mykernels_preload(sim);
}
"""


def test_the_c_api(out, tmp_path):
    (tmp_path / "main.c").write_text(C_PROGRAM)
    cc(
        "-std=c99",
        "-pedantic",
        "main.c",
        f"-I{out}/include",
        f"-L{out}/lib",
        "-lmykernels",
        f"-Wl,-rpath,{out}/lib",
        "-o",
        "main",
        cwd=tmp_path,
    )
    assert run(tmp_path / "main").splitlines() == [
        "0 ok",
        "350",
        "1 row_sum: 'T' is not a dtype (0); expected f32 or f16 or bf16",
        "1 row_sum: 'x' is null, but not empty",
        "1 row_sum: 'x' would have a negative size: cols is -1",
        "1 row_sum: 'x' would be larger than any memory",
        "1 row_sum: 'args' is null",
        "3 row_sum: mykernels has no simulator 'sim16'. It has: sim32 sim64",
        "1 row_sum: the queue is not from mykernels_cuda, mykernels_hip or mykernels_sim",
        "1 total: 'workspace' has 0 bytes; this call needs 512, as mykernels_total_workspace tells",
        "0 ok",
        "0 ok",
        "2800",
    ]


def test_no_output_holds_a_path_of_this_machine(out):
    paths = [str(path).encode() for path in (out.parent, REPOSITORY, sysconfig.get_path("purelib"))]
    for name in json.loads((out / "manifest.json").read_text())["files"]:
        assert not any(path in (out / name).read_bytes() for path in paths), name


KERNEL = "{#---\nargs: {y: out i32[]}\nincludes: value.h\nlaunch: {block: 1, grid: 1}\n---#}\n"
KERNEL += "{{ kernel }} { *y = VALUE; }"


def test_a_rebuild_touches_only_what_changed_and_deletes_only_its_own(tmp_path):
    def times():
        return {path: path.stat().st_mtime_ns for path in out.rglob("*") if path.is_file()}

    header = {"templates/value.h": "#define VALUE 1"}
    project = write_project(tmp_path, {"a": KERNEL, "b": KERNEL}, "gfx942", files=header)
    out = build(project)
    (out / "fatbin/mine.txt").write_text("keep")
    before = times()
    assert "compiled 0 of 2 units" in warpbuild("build", project).out
    assert times() == before

    code = (out / "fatbin/a.hipfb").read_bytes()
    write_files(project, {"templates/value.h": "#define VALUE 2"})
    (project / "templates/b.cu.j2").unlink()
    build(project)
    assert (out / "fatbin/a.hipfb").read_bytes() != code
    assert sorted(path.name for path in (out / "fatbin").iterdir()) == ["a.hipfb", "mine.txt"]
    assert not (out / "src/device/b").exists()

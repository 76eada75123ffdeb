"""However an editor saved a file, and whatever its text or its path holds, the result is right."""

import ast
import json
import sys

import pytest
from projects import REPOSITORY, build, load, warpbuild, write_files
from tools import cc, program, run

from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.model.spec import Overrides, load_project

FILES = {
    "targets.yaml": "# Café\nname: lib\nversion: 0.10\n"
    "targets:\n  - sm_90\n  - gfx942\n  - sim32\n",
    "templates/k.cu.j2": """\
{#---
doc: Größe × 2
args:
  y: out f32[n]
includes: [two.h]
launch: {block: 32, grid: 1}
---#}
#define TWICE(x) \\
  (two() * x)
{{ kernel }} { y[0] = TWICE(3); }
""",  # noqa: RUF001
    "templates/two.h": "// à deux\n#pragma once\n__device__ inline int two() { return 2; }\n",
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "trailing": lambda text: text.replace("\n", " \t \n").encode(),
    "tabs": lambda text: text.replace(": ", ":\t").encode(),
    "no-break spaces": lambda text: text.replace(": ", ":\u00a0").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}
AWKWARD = "a */ b /* \"c\" 'd' ''' \"\"\" \\n ; ${HOME} $(x) `y` %s {{ z }} ??/ é \\"


def save(folder, encode=str.encode, files=FILES):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(text))
    return folder


def meaning(folder):
    project = load_project(folder)
    lines = [
        line.split()
        for source in render(plan(project), project.root)
        for line in source.text.replace(".hip.j2", ".cu.j2").splitlines()
        if line.strip() and not line.startswith("#line")
    ]
    return project.name, project.version, project.targets, project.kernels[0].doc, lines


def refusal(folder):
    result = warpbuild("build", folder)
    assert result.status == 1
    return result.err


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return save(tmp_path_factory.mktemp("clean"))


@pytest.mark.parametrize("how", SAVED)
def test_a_way_of_saving(tmp_path, clean, how):
    assert meaning(save(tmp_path, SAVED[how])) == meaning(clean)


@pytest.mark.parametrize("how", ["bom", "utf-16", "trailing"])
def test_compilers_make_the_same_code_of_it(tmp_path, clean, how):
    def hashes(folder):
        manifest = json.loads((build(folder) / "manifest.json").read_text())
        return [record["sha256"] for record in manifest["code_objects"]]

    assert hashes(save(tmp_path, SAVED[how])) == hashes(clean)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("templates/k.cu.j2", "{#---", "\n\n  \n{#---"),
        ("templates/k.cu.j2", "{#---", "# Copyright\n#\n{# a\n# b #}\n{#---"),
        ("templates/k.cu.j2", "args:", "\n# about\nvariants:\nconstants: {}\nrun_if:\nargs:"),
        ("targets.yaml", "name", "\n\n---\nname"),
        ("targets.yaml", "  - sim32\n", "  -\n\n  - sim32\n  - ''\nkernels:\nflags:\n---\n"),
    ],
)
def test_comments_and_empty_values(tmp_path, clean, name, old, new):
    files = FILES | {name: FILES[name].replace(old, new)}
    assert meaning(save(tmp_path, files=files)) == meaning(clean)


def test_other_file_names(tmp_path, clean):
    names = {"targets.yaml": "targets.yml", "templates/k.cu.j2": "templates/k.hip.j2"}
    save(tmp_path, files={names.get(name, name): text for name, text in FILES.items()})
    assert meaning(tmp_path) == meaning(clean)
    save(tmp_path)
    assert "also has targets.yml" in refusal(tmp_path)
    (tmp_path / "targets.yml").unlink()
    assert "the kernel 'k' is also" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (lambda text: text.encode("cp1252"), ":1: error: the file is neither UTF-8 nor UTF-16"),
        (lambda text: text.replace("  -", "\u2003 -").encode(), ":5: error: the indentation holds"),
        (lambda text: f"{text}---\n{text}".encode(), ":10: error: a second YAML document"),
        (lambda text: text.replace("gfx", "gxf").encode("utf-16"), "    6 |   - gxf942\n"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, encode, message):
    assert message in refusal(save(tmp_path, encode))


def test_a_terminal_with_only_ascii(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    out = run(sys.executable, "-m", "warpbuild", "build", save(tmp_path / "é"), "--targets=sim32")
    assert "\\xe9/build: compiled" in out
    assert "\\u" not in out


def awkward_project(folder, subfolder):
    template = FILES["templates/k.cu.j2"].replace("Größe", json.dumps(AWKWARD) + " #")
    keys = f"kernels: [{json.dumps(subfolder.replace('*', '[*]') + '/*.j2')}]\n"
    files = {
        "targets.yaml": FILES["targets.yaml"] + keys,
        f"{subfolder}/k.cu.j2": template,
        f"{subfolder}/two.h": FILES["templates/two.h"],
    }
    return save(folder, files=files)


def test_text_and_paths_stay_text(tmp_path):
    name = "x*/ \"q\" 'r' \\n;${HOME} é"
    out = build(awkward_project(tmp_path / name, name))
    lib = load(out)
    assert lib.k.__doc__.startswith(AWKWARD)
    with lib.use("sim32"):
        assert lib.k(y=pytest.importorskip("numpy").zeros(1, "float32"))[0] == 6
    stubs = ast.parse((out / "python/lib/__init__.pyi").read_text())
    (stub,) = (node for node in stubs.body if getattr(node, "name", "") == "k")
    assert ast.get_docstring(stub).startswith(AWKWARD)
    (tmp_path / "use.c").write_text('#include "lib.h"\nlib_k_args args;\n')
    (tmp_path / "lib.h").write_bytes((out / "include/lib.h").read_bytes())
    cc("-c", "-std=c99", "use.c", cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_paths_stay_text_in_cmake(tmp_path, generator):
    def compiled():
        return "Linking" in run("cmake", "--build", tmp_path / "out")

    subfolder = "x*/ \"q\" 'r' \\n;${HOME} #é"
    project = awkward_project(tmp_path / "a 'b' ${HOME}", subfolder)
    lists = f"""
        cmake_minimum_required(VERSION 3.25)
        project(demo LANGUAGES C)
        find_package(warpbuild CONFIG REQUIRED PATHS "{REPOSITORY}/cmake")
        warpbuild_add_library(lib PROJECT [[{project}]] TARGETS sim32)
    """
    write_files(tmp_path, {"CMakeLists.txt": lists})
    options = ["-G", generator, f"-DWARPBUILD_PYTHON={sys.executable}"]
    options += [f"-DCMAKE_MAKE_PROGRAM={program('ninja' if generator == 'Ninja' else 'make')}"]
    run("cmake", "-S", tmp_path, "-B", tmp_path / "out", *options)
    assert compiled()
    assert not compiled()
    before = (tmp_path / "out/liblib.so").read_bytes()
    (project / subfolder / "two.h").write_text("__device__ inline int two() { return 5; }\n")
    assert compiled()
    assert (tmp_path / "out/liblib.so").read_bytes() != before


@pytest.mark.parametrize(
    ("written", "flags"),
    [
        ("-DA=1 -DB=2, --use_fast_math", ("-DA=1", "-DB=2", "--use_fast_math")),
        ("[-Xptxas -v, '', -DT=unsigned int]", ("-Xptxas", "-v", "-DT=unsigned int")),
        ('-DS="a -b" -DN=3 -1', ('-DS="a -b"', "-DN=3 -1")),
        ("[-Xcompiler, -O2 -g, -Xptxas=-v -O1]", ("-Xcompiler", "-O2 -g", "-Xptxas=-v -O1")),
    ],
)
def test_flags_as_on_a_command_line(tmp_path, written, flags):
    save(tmp_path, files=FILES | {"targets.yaml": f"{FILES['targets.yaml']}flags: {written}"})
    assert load_project(tmp_path).kernels[0].flags["nvidia"] == flags


@pytest.mark.parametrize("gap", [",", " ", "; ", ", "])
def test_a_toolchain_with_any_separator(tmp_path, gap):
    option = f"nvidia=/my tools/nvcc{gap}amd=clang{gap}"
    chosen = load_project(save(tmp_path), Overrides(toolchain=[option])).keys.toolchain
    assert (chosen.nvidia, chosen.amd) == ("/my tools/nvcc", "clang")


def test_of_several_merged_mappings_the_first_wins(tmp_path):
    merged = "defines: {<<: [{A: 1}, {A: 2, B: 2, C: 2}], C: 3}"
    save(tmp_path, files=FILES | {"targets.yaml": FILES["targets.yaml"] + merged})
    assert load_project(tmp_path).keys.defines == {"A": "1", "B": "2", "C": "3"}

"""Nothing stale is ever reused, nothing fresh is compiled again, and the cache stays bounded."""

import os
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from projects import warpbuild, write_files
from small_project import KERNEL, compiled, contents, edit, let_the_file_clock_tick
from tools import run

from warpbuild.base.paths import PACKAGE_DIR
from warpbuild.build import pipeline
from warpbuild.engine.cache import Cache, digest, folder_digest
from warpbuild.engine.cache_size import measure, prune
from warpbuild.model.targets import parse_target
from warpbuild.vendors import clang, compiler
from warpbuild.vendors.zig import find_zig


def code(project):
    return (project / "build/fatbin/a.hipfb").read_bytes()


def keep_size_and_time(project):
    header = project / "common/nested/digit.h"
    before = header.stat()
    edit(header, "1", "2")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))


def add_flag(project):
    edit(project / "targets.yaml", "include_dirs", "flags: [-O0]\ninclude_dirs")


CHANGES = {
    "the rendered source changed": lambda p: edit(p / "templates/a.cu.j2", "= VALUE", "= -VALUE"),
    "the header templates/value.h changed": lambda p: edit(p / "templates/value.h", "10", "20"),
    "the header common/nested/digit.h changed": keep_size_and_time,
    "the header templates/nested/digit.h is new": lambda p: write_files(
        p, {"templates/nested/digit.h": "#define DIGIT 3\n"}
    ),
    "the flags changed (added -O0)": add_flag,
}


@pytest.mark.parametrize("reason", CHANGES)
def test_each_change_is_compiled_and_explained(project, reason):
    assert compiled(project) == []
    before = code(project)
    CHANGES[reason](project)
    assert compiled(project) == [f"a for gfx942: {reason}"]
    assert code(project) != before


def test_only_a_new_target_a_new_kernel_or_an_edited_kernel_compiles(project):
    new = "it has not been built here before"
    compiled(project)
    edit(project / "targets.yaml", "gfx942", "gfx942, gfx1100")
    assert compiled(project) == [f"a for gfx1100: {new}"]
    write_files(project, {"templates/b.cu.j2": KERNEL})
    assert compiled(project) == [f"b for gfx942: {new}", f"b for gfx1100: {new}"]
    edit(project / "templates/b.cu.j2", "= VALUE", "= 0")
    assert [reason[0] for reason in compiled(project)] == ["b", "b"]


def test_another_compiler_compiles_again(project, tmp_path, monkeypatch):
    compiled(project)
    (tmp_path / "site/ziglang-9.9.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(clang, "find_zig", lambda: replace(find_zig(), version="9.9"))
    reason = f"a for gfx942: the compiler changed from {find_zig().version} to 9.9"
    assert compiled(project) == [reason]


def test_keys_cover_the_parts_of_warpbuild_that_shape_a_targets_code(tmp_path, monkeypatch):
    for name in ("vendors", "include"):
        shutil.copytree(PACKAGE_DIR / name, tmp_path / name)
    monkeypatch.setattr(compiler, "PACKAGE_DIR", tmp_path)
    monkeypatch.setattr(compiler, "INCLUDE_DIR", tmp_path / "include")

    def keys():
        folder_digest.cache_clear()
        return {
            name: compiler.Compiler.own_files(SimpleNamespace(target=parse_target(name)))
            for name in ("sm_90", "gfx942", "sim32")
        }

    def affected_by(name):
        before = keys()
        with (tmp_path / name).open("a") as file:
            file.write("\n")
        return " ".join(target for target, key in keys().items() if key != before[target])

    assert affected_by("include/wb/warp.h") == "sm_90 gfx942 sim32"
    assert affected_by("vendors/a_new_module.py") == "sm_90 gfx942 sim32"
    assert affected_by("include/wb/backend_amd.h") == "gfx942"
    assert affected_by("vendors/sim/compiler.py") == "sim32"
    assert affected_by("include/wb/survey.h") == ""


def test_a_moved_and_touched_checkout_compiles_nothing(project, tmp_path):
    compiled(project)
    moved = tmp_path / "deeper/in here"
    shutil.copytree(project, moved, copy_function=shutil.copy, ignore=lambda *_: ["build"])
    assert compiled(moved) == []
    assert contents(moved / "build") == contents(project / "build")


def test_a_build_with_nothing_to_do_imports_no_stage(project):
    script = f"""
import sys, warpbuild.cli
warpbuild.cli.main(["build", {str(project)!r}])
print(sorted({{"jinja2", "rich", "yaml", "warpbuild.build.pipeline"}} & set(sys.modules)))
"""
    let_the_file_clock_tick()
    first, second = (run(sys.executable, "-c", script).splitlines() for _ in range(2))
    assert "jinja2" in first[-1]
    assert second[-1] == "[]"
    assert first[:-2] == second[:-2]


def test_a_receipt_notices_new_templates_modules_variables_and_damaged_outputs(
    project, monkeypatch
):
    keys = "python: modules\nkernels: ['templates/**/*.cu.j2']\ninclude_dirs"
    edit(project / "targets.yaml", "include_dirs", keys)
    edit(project / "templates/a.cu.j2", "VALUE;", '1{% include "x/tail.j2" ignore missing %};')
    write_files(project, {"modules/one.py": ""})
    compiled(project)
    source = project / "build/src/device/a/gfx942.cu"
    for folder, tail in (("common", "234"), ("templates", "567")):
        write_files(project, {f"{folder}/x/tail.j2": f" + {tail}"})
        assert len(compiled(project)) == 1
        assert tail in source.read_text()

    write_files(project, {"modules/deep/two.py": ""})
    compiled(project)
    assert (project / "build/python/lib/deep/two.py").exists()

    good = contents(project / "build")
    source.write_text(source.read_text().replace("567", "765"))
    compiled(project)
    assert contents(project / "build") == good

    with monkeypatch.context() as patch:
        patch.setenv("GPU_TARGETS", "nonsense")
        assert warpbuild("build", project).status == 1
    write_files(project, {"templates/p/q/b.cu.j2": "no header"})
    assert "b.cu.j2" in warpbuild("build", project).err


def test_an_edit_during_a_build_is_built_next_time(project, monkeypatch):
    def edit_then_pack(*arguments):
        keep_size_and_time(project)
        monkeypatch.setattr(pipeline, "pack", pack)
        return pack(*arguments)

    pack = pipeline.pack
    monkeypatch.setattr(pipeline, "pack", edit_then_pack)
    assert compiled(project) == []
    assert compiled(project) == ["a for gfx942: the header common/nested/digit.h changed"]


@pytest.mark.parametrize("linked", [False, True])
def test_a_folder_swapped_during_a_build_is_built_next_time(project, monkeypatch, linked):
    def swap_then_pack(*arguments):
        (project / "common").rename(project / "old")
        (project / "next").rename(project / "common")
        monkeypatch.setattr(pipeline, "pack", pack)
        return pack(*arguments)

    write_files(project, {"other/nested/digit.h": "#define DIGIT 2\n"})
    if linked:
        (project / "next").symlink_to("other")
    else:
        (project / "other").rename(project / "next")
    pack = pipeline.pack
    monkeypatch.setattr(pipeline, "pack", swap_then_pack)
    assert compiled(project) == []
    assert compiled(project) == ["a for gfx942: the header common/nested/digit.h changed"]


def test_warnings_replay(project):
    edit(project / "templates/value.h", "#define", "#warning mind the gap\n#define")
    assert len(compiled(project)) == 1
    for options in ((), ("--out", project / "other")):  # from the receipt, then from the cache
        result = warpbuild("build", project, *options)
        assert "compiled 0 of 1" in result.out
        assert "value.h:2: warning: mind the gap" in result.err


@pytest.mark.parametrize("flag", ["-I/opt/include", "-include/opt/x.h", "@more"])
def test_flags_that_read_files_behind_the_keys_back_are_refused(project, flag):
    edit(project / "targets.yaml", "include_dirs", f"flags: ['{flag}']\ninclude_dirs")
    error = warpbuild("build", project).err
    assert f"targets.yaml:4: error: the flag '{flag}' reads files" in error
    assert "include_dirs" in error


def test_pruning_drops_what_was_used_longest_ago(tmp_path):
    store, keys = Cache(tmp_path), [digest(number) for number in range(4)]
    for age, key in enumerate(keys):
        store.put(key, bytes(1000))
        os.utime(tmp_path / "objects" / key[:2] / key[2:], (age, age))
    store.get(keys[0], bytes)
    prune(tmp_path, 2500)
    assert [store.get(key, bytes) is not None for key in keys] == [True, False, False, True]


def test_a_build_keeps_the_cache_and_zigs_part_under_the_limit(project, cache, monkeypatch):
    before = measure(cache)
    assert min(before.zig_bytes, before.entry_bytes) > 100_000
    monkeypatch.setenv("WARPBUILD_CACHE_SIZE", "50k")
    compiled(project)
    assert 0 < sum(len(data) for data in contents(cache).values() if data) < 100_000


def test_the_cache_command_shows_prunes_and_clears_only_its_own(cache, monkeypatch):
    foreign = {"notes.txt": "a", "objects/ab/notes.txt": "b", "zig/notes.txt": "c"}
    write_files(cache, foreign)
    shown = warpbuild("cache").out
    assert f"Entries: {measure(cache).entries}\n" in shown
    assert "Limit:   5.0 GiB" in shown
    assert "Removed 0 bytes" in warpbuild("cache", "prune").out
    monkeypatch.setenv("WARPBUILD_CACHE_SIZE", "0.1 MiB")
    warpbuild("cache", "prune")
    assert 0 < measure(cache).total <= 2**20 / 10
    assert "Entries: 0\n" in warpbuild("cache", "clear").out
    assert {name for name, data in contents(cache).items() if data} == set(foreign)
    monkeypatch.setenv("WARPBUILD_CACHE_SIZE", "lots")
    assert "WARPBUILD_CACHE_SIZE is 'lots', which is not a size" in warpbuild("cache").err


def test_a_failing_build_keeps_to_the_limit_too(project, cache, monkeypatch):
    monkeypatch.setenv("WARPBUILD_CACHE_SIZE", "50k")
    edit(project / "templates/a.cu.j2", "VALUE", "mistake")
    assert warpbuild("build", project).status == 1
    assert measure(cache).total <= 50 * 1024

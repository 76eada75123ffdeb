"""A header is in the key, however it is named."""

import pytest
from projects import warpbuild, write_files
from small_project import compiled, edit

QUOTE = "#define QUOTE(name) #name\n"
SPELLINGS = {
    "comment": ('# /* a */ include /* b\n */ "@"', ""),
    "continued": ('#include \\\n "@"', ""),
    "import": ('#import "@"', ""),
    "quoted by a macro": (f"{QUOTE}#include QUOTE(@)", ""),
    "a macro's value": ('#define NAME \\\n  "@"\n#include NAME', ""),
    "a flag's value": ("#include NAME", "'-DNAME=\"@\"'"),
}


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_edit_is_compiled(project, spelling, absolute):
    name = str(project / "common/own.def") if absolute else "own.def"
    text, flags = (part.replace("@", name) for part in SPELLINGS[spelling])
    write_files(project, {"templates/value.h": text, "common/own.def": "#define VALUE 1"})
    edit(project / "targets.yaml", "include_dirs", f"flags: [{flags}]\ninclude_dirs")
    compiled(project)
    edit(project / "common/own.def", "1", "2")
    assert compiled(project) == ["a for gfx942: the header common/own.def changed"]


def test_a_file_that_a_macro_looks_for_is_noticed(project):
    probe = f"{QUOTE}#if __has_include(QUOTE(../own.h))\n#error it is there\n#endif\n#define"
    edit(project / "templates/value.h", "#define", probe)
    compiled(project)
    write_files(project, {"own.h": ""})
    assert "it is there" in warpbuild("build", project).err


def test_an_edit_of_clangs_configuration_file_is_compiled(project):
    write_files(project, {"own.cfg": "-DONE=1"})
    edit(
        project / "targets.yaml",
        "include_dirs",
        f"flags: [--config={project}/own.cfg]\ninclude_dirs",
    )
    compiled(project)
    edit(project / "own.cfg", "1", "2")
    assert compiled(project) == ["a for gfx942: the header own.cfg changed"]


def test_a_path_out_of_a_linked_folder_never_gives_the_wrong_header(project):
    write_files(
        project,
        {
            "real/linked/inner.h": '#pragma once\n#include "../outer.h"',
            "real/outer.h": "#define VALUE 1",
            "outer.h": "#error not the one that a compiler would read",
            "templates/value.h": '#include "inner.h"',
        },
    )
    (project / "linked").symlink_to("real/linked")
    edit(project / "targets.yaml", "[common]", "[linked]")
    error = warpbuild("build", project).err
    assert "inner.h:2: error: '../outer.h' leaves a linked folder" in error
    edit(project / "targets.yaml", "[linked]", "[real/linked]")
    assert len(compiled(project)) == 1

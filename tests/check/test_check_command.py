"""Formats, options, suppression and the baseline."""

import json
import re
from pathlib import Path

import pytest
import yaml
from checking import MASK, findings, found_in
from projects import REPOSITORY, warpbuild, write_files

BOTH = "#include <w.h>\nint n = 0;\nint f() { return WAVE; }\n" + MASK
HEADER = "#ifdef __GFX9__\n#define WAVE 64\n#else\n#define WAVE 32\n#endif\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"src/a b,c.cu": BOTH, "src/w.h": HEADER}))


def rules(*words):
    return [one["rule"] for one in findings(*words)]


def test_text():
    result = warpbuild("check", "src", "--select", "host-warp-constant")
    assert (result.status, result.err) == (1, "Checked 2 files: 1 finding.\n")
    assert result.out == (
        "src/a b,c.cu:3: warning: host code uses `WAVE`, but is compiled once for cards of both "
        "warp sizes [host-warp-constant]\n"
        "    3 | int f() { return WAVE; }\n"
        "  Wrong on: 64-lane AMD cards (gfx9: Instinct MI25 to MI355X)\n"
        "  From: `WAVE` is 64 or 32 by processor, and 32 in the host pass (src/w.h:2)\n"
        "  Fix: Ask the device at run time: hipDeviceAttributeWarpSize, cudaDevAttrWarpSize, or "
        "at::cuda::warp_size() in PyTorch.\n"
    )


def test_an_incomplete_guard_lists_its_cards():
    Path("g.h").write_text(HEADER.replace("ifdef __GFX9__", "if __GFX9__ && !__gfx950__"))
    assert [one["cards"] for one in findings("g.h")] == ["gfx950 (64 lanes)"]


def test_json():
    first, _ = findings(".")
    assert list(first) == ["path", "line", "rule", "message", "cards", "origin", "fix"]
    assert (first["path"], first["line"]) == ("src/a b,c.cu", 3)
    assert findings("src/w.h") == []


def test_sarif():
    log = json.loads(warpbuild("check", "--format", "sarif", ".").out)
    (run,) = log["runs"]
    first = run["results"][0]
    assert log["version"] == "2.1.0"
    assert run["tool"]["driver"]["rules"][first["ruleIndex"]]["id"] == first["ruleId"]
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/a%20b%2Cc.cu"},
        "region": {"startLine": 3},
    }
    assert first["relatedLocations"][0]["physicalLocation"]["region"] == {"startLine": 2}


def test_github():
    first, _ = warpbuild("check", "--format", "github", ".").out.splitlines()
    assert first.startswith("::warning file=src/a b%2Cc.cu,line=3,title=host-warp-constant::host")
    assert "%0AFix: " in first


def test_choosing_rules():
    assert rules(".", "--select", "narrow-lane-mask,mixed-width") == ["narrow-lane-mask"]
    assert rules(".", "--ignore", "narrow-lane-mask") == ["host-warp-constant"]


@pytest.mark.parametrize("glob", ["src", "src/", "./src", "*.cu", "src/*.cu", "**/a*", "src/**"])
def test_excludes(glob):
    assert rules(".", "--exclude", glob) == rules("src/a b,c.cu", "--exclude", glob) == []


def test_an_excluded_header_is_still_read():
    assert len(rules(".", "--exclude", "w.h", "--exclude", "rc")) == 2


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["absent"], "absent: error: there is no such file or folder"),
        ([".", "--select", "narow-ballot"], "Did you mean 'narrow-ballot'?"),
        ([".", "--baseline", "absent"], "absent: error: cannot read the baseline"),
        ([".", "--update-baseline"], "Add --baseline FILE."),
        ([".", "--update-baseline", "--baseline", "no/b.json"], "cannot write the baseline"),
    ],
)
def test_usage_errors(words, error):
    result = warpbuild("check", *words)
    assert (result.status, result.out) == (2, "")
    assert error in result.err


def test_suppression():
    line = MASK.strip()
    text = f"""
        {line}  // warpbuild: ignore
        {line}  /* warpbuild: ignore[mixed-width, narrow-lane-mask] one warp of 32 */
        // warpbuild: ignore[narrow-lane-mask]
        // The reason.
        {line}
        {line}  // warpbuild: ignore[mixed-width]
        {line}  // warpbuild: ignore[narrow-lane-masks]
    """
    write_files(Path(), {"s/a.cu": text, "s/b.cu": f"{MASK}// warpbuild: ignore-file\n"})
    assert found_in("s") == {("a.cu", 6, "narrow-lane-mask"), ("a.cu", 7, "narrow-lane-mask")}
    assert "s/a.cu:7: note: unknown rule 'narrow-lane-masks'" in warpbuild("check", "s").err


def test_a_baseline_outlives_edits_but_not_copies(monkeypatch):
    assert warpbuild("check", ".", "--baseline", "b.json", "--update-baseline").status == 0
    Path("src/a b,c.cu").write_text("\n\n" + BOTH.replace("{ ", "{   "))
    monkeypatch.chdir("src")
    result = warpbuild("check", ".", "--baseline", "../b.json")
    assert (result.status, result.err) == (
        0,
        "Checked 2 files: 0 findings, and 2 in the baseline.\n",
    )
    Path("a b,c.cu").write_text(BOTH + MASK)
    assert found_in(".", "--baseline", "../b.json") == {("a b,c.cu", 5, "narrow-lane-mask")}


def test_updating_a_baseline_keeps_what_was_not_checked():
    def update(*words):
        warpbuild("check", *words, "--baseline", "b.json", "--update-baseline")
        return [(entry["path"], entry["rule"]) for entry in json.loads(Path("b.json").read_text())]

    Path("other.cu").write_text(MASK)
    assert len(update(".")) == 3
    Path("src/a b,c.cu").write_text("")
    assert update("src", "--select", "narrow-lane-mask") == [
        ("other.cu", "narrow-lane-mask"),
        ("src/a b,c.cu", "host-warp-constant"),
    ]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("\n[\n<<<<<<< HEAD\n]", "b.json:3: error: the baseline is not JSON"),
        ('{"a": 1}', "not a list of objects with path, rule and text"),
        ('[\n{"path": "a", "rule": "x", "text": ""}]', "b.json:2: error: unknown rule 'x'"),
    ],
)
def test_a_bad_baseline(text, error):
    Path("b.json").write_text(text)
    result = warpbuild("check", ".", "--baseline", "b.json")
    assert result.status == 2
    assert error in result.err


def test_the_pre_commit_hook():
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    changed = ["src/a b,c.cu", "k.cu.j2", "README.md"]
    assert [name for name in changed if re.search(hook["files"], name)] == changed[:2]
    program, *words = hook["entry"].split()
    assert (program, warpbuild(*words, changed[0]).status) == ("warpbuild", 1)


SUPPRESSED = {
    "after a blank line": "// warpbuild: ignore\n\nint a = CALL;",
    "a longer comment": "/* warpbuild: ignore[narrow-lane-mask]\n   The reason. */\nint a = CALL;",
    "its second line": "/* The reason.\n   warpbuild: ignore */\nint a = CALL;",
    "above a wrapped statement": "// warpbuild: ignore\nint a =\n  CALL;",
    "at its start": "int a =  // warpbuild: ignore\n  CALL;",
    "at its end": "int a = CALL +\n  1;  // warpbuild: ignore",
    "a wrapped loop": "// warpbuild: ignore\nfor (int i = 0;\n  i < CALL;\n  ++i) {}",
    "a reason in parentheses": "int a = CALL;  // warpbuild: ignore (only 32 threads)",
}


@pytest.mark.parametrize("title", SUPPRESSED)
def test_a_comment_covers_one_statement(title):
    text = f"__device__ void f() {{\nint y = CALL;\n{SUPPRESSED[title]}\nint z = CALL;\n}}"
    Path("s.cu").write_text(text.replace("CALL", "__shfl_sync(0xffffffff, 1, 0)"))
    assert [one["line"] for one in findings("s.cu")] == [2, text.count("\n")]
    assert "note" not in warpbuild("check", "s.cu").err


BY_VENDOR = {
    "v/w.h": "#ifdef USE_ROCM\n#define WS 64\n#else\n#define WS 32\n#endif\n",
    "v/k.cu": """#include "w.h"
__global__ void k(float *x) {
  for (int d = WS / 2; d; d /= 2) *x += __shfl_xor(*x, d);
  x[threadIdx.x / WS] = 0;
}
""",
}


def test_a_definition_outside_the_named_files_is_reported_at_its_first_use():
    write_files(Path(), BY_VENDOR)
    assert found_in("v") == {("w.h", 2, "vendor-implies-width")}
    assert found_in("v/k.cu") == {("k.cu", 3, "vendor-implies-width")}
    Path("v/w.h").write_text(BY_VENDOR["v/w.h"].replace("64", "64  // warpbuild: ignore"))
    assert found_in("v/k.cu") == set()


def test_a_baseline_is_the_same_from_part_of_a_project():
    def update(path):
        warpbuild("check", path, "--baseline", "b.json", "--update-baseline")
        return [e for e in json.loads(Path("b.json").read_text()) if e["path"].startswith("v/")]

    write_files(Path(), BY_VENDOR)
    from_use = update("v/k.cu")
    assert from_use == update(".") == update("v/w.h") == update("v/k.cu") != []
    assert found_in("v/k.cu", "--baseline", "b.json") == set()
    Path("v/k.cu").write_text("")
    assert update(".") == []


def test_a_comment_covers_one_directive():
    text = "BEGIN\n// warpbuild: ignore\n#if warpSize\n#endif\n#if warpSize\n#endif\nint a;\n"
    Path("s.cu").write_text(text)
    assert found_in("s.cu") == {("s.cu", 5, "warpsize-constexpr")}


TEMPLATE = """{#---
includes: [../inc/h.cuh]
args: {y: "out f32[1]"}
launch: {block: 64, grid: 1}
---#}
{{ kernel }} { *y = __shfl_sync(0xffffffff, first(*y), 0); }
"""
INCLUDED = "__device__ float first(float v) { return __shfl_sync(0xffffffff, v, 0); }\n"


def test_exclude_applies_to_a_templates_header_in_another_folder(tmp_path, monkeypatch):
    write_files(tmp_path, {"p/k/t.cu.j2": TEMPLATE, "p/inc/h.cuh": INCLUDED})
    monkeypatch.chdir(tmp_path / "src")
    assert len(findings("../p/k", "--exclude", "other")) == 2
    assert len(findings("../p/k", "--exclude", "inc")) == 1


def test_a_template_that_does_not_render_keeps_its_baseline(tmp_path):
    write_files(tmp_path, {"p/k/t.cu.j2": TEMPLATE, "p/inc/h.cuh": INCLUDED})
    update = ("check", "p/k", "--baseline", "known.json", "--update-baseline")
    assert "2 in the baseline" in warpbuild(*update).err
    before = Path("known.json").read_text()
    write_files(tmp_path, {"p/k/t.cu.j2": TEMPLATE.replace("grid: 1", "grid: nope")})
    assert "Checked 0 files" in warpbuild(*update).err
    assert Path("known.json").read_text() == before

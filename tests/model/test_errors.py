"""Bad input names the user's file and line, the cause and the remedy: once, with no traceback."""

import pytest
from projects import build, warpbuild, write_project

GOOD = """\
{#---
args:
  x: in T[rows, cols]
  y: out f32[rows]
variants:
  T: [f32, f16]
  per_lane: [1, 4]
constants:
  warps: {default: 4, gfx942: 8}
run_if: cols <= per_lane * warp_size
launch:
  block: [warp_size, warps]
  grid: ceil_div(rows, warps)
---#}
{{ kernel }} {
  float sum = 0;
  {% for i in range(per_lane) %}
  sum += float(x[{{ i * warp_size }} + threadIdx.x]);
  {% endfor %}
  /* a comment
     {% if per_lane > 1 %}of several
     {% endif %} lines */
  y[blockIdx.x] = wb::warp_sum(sum);
}
"""
TARGETS = "sm_80, sm_90, gfx942, gfx1100, sim64"

# What to replace in GOOD, with what, the line to blame, and what the message must hold.
MISTAKES = [
    ("launch:", "lanch:", 11, "unknown key 'lanch'", "Did you mean 'launch'?"),
    ("  grid:", "  gird:", 13, "Did you mean 'grid'?"),
    ("[1, 4]", "[1, 4", 7, "invalid YAML"),
    ("  y: out", "\ty: out", 4, "Use spaces"),
    ("  y: out", "  x: out", 4, "the key 'x' repeats the one on line 3"),
    ("run_if: cols <= per_lane * warp_size", "run_if: {a: b}", 10, "cannot be a mapping"),
    ("launch:", "extends: absent.yaml\nlaunch:", 11, "there is no file 'absent.yaml'"),
    ("launch:", "includes: a.h, b.h\nlaunch:", 11, "in brackets: [a.h, b.h]"),
    ("i * warp_size", "i << 5", 18, "Jinja has no <<"),
    ("float sum = 0;", "#define NAME(x) {#x}", 16, "put a space between them: { #"),
    ("---#}\n", "", 1, "the header never ends"),
    ("{#---\n", "", 1, "has no header"),
    ("  grid: ceil_div(rows, warps)\n", "", 12, "`launch` has no `grid`"),
    ("out f32", "out float32", 4, "Did you mean 'f32'?"),
    ("f16]", "fp16]", 6, "unknown dtype 'fp16'", "f16"),
    ("out f32", "ot f32", 4, "Did you mean 'out'?"),
    ("out f32", "f32", 4, "has no direction"),
    ("in T", "in zeroed T", 3, "`in` cannot be `zeroed`"),
    ("[rows]\n", "[rows]\n  k: u8 = 256\n", 5, "'256' is not a value of u8"),
    ("  y: out", "  class: out", 4, "keyword"),
    ("  y: out", "  warps: out", 4, "'warps' names an argument, but also a constant on line 9"),
    ("f32[rows]", "f32[rows * per_lane]", 4, "cannot use 'per_lane', which depends on the variant"),
    ("f32[rows]", "f32[rows, warp_size]", 4, "depends on the target"),
    ("cols <=", "colz <=", 10, "unknown name 'colz'", "Did you mean 'cols'?"),
    ("ceil_div(", "ceildiv(", 13, "Did you mean 'ceil_div'?"),
    ("ceil_div(rows, warps)", "rows / warps", 13, "Write //"),
    ("cols <=", "rows && cols <=", 10, "Write `and` for `&&`"),
    ("cols <=", "__import__('os').system('x') <=", 10, "not part of the expression language"),
    ("cols <=", "x <=", 10, "is a tensor"),
    ("cols <=", "T <=", 10, "compares a dtype with an integer"),
    ("run_if:", "build_if:", 10, "`build_if` cannot use 'cols', which depends on the call"),
    ("run_if: cols", "build_if: 9999", 10, "leaves k no variant"),
    ("gfx942: 8", "gfx924: 8", 9, "unknown target 'gfx924'", "Did you mean"),
    ("default: 4", "amd: 4", 9, "no value for this target", "for sm_80, sm_90, sim64"),
    ("default: 4", "default: warps", 9, "'warps' depends on itself"),
    ("default: 4", "default: 4 // (per_lane - 1)", 9, "divides by zero", "T=f32 per_lane=1"),
    ("gfx942: 8", "gfx942: 32", 12, "the block has 2048 threads", "for gfx942,"),
    (
        "run_if: cols <= per_lane * warp_size",
        "require: per_lane * warp_size < 256",
        10,
        "does not hold, with per_lane = 4, warp_size = 64",
        "for gfx942, sim64, in variant T=f32 per_lane=4",
    ),
    ("launch:", "defines: {cols: 4}\nlaunch:", 11, "a name that C++ already sees"),
    ("launch:", "includes: [absent.h]\nlaunch:", 11, "cannot find the header 'absent.h'"),
    ("launch:", "flags: [--no-such-flag]\nlaunch:", 11, "no-such-flag", "each of nvidia, amd"),
    ("i * warp_size", "i * warpsize", 18, "Did you mean 'warp_size'?", "in variant T=f32"),
    ("i * warp_size", "i * cols", 18, "write it without {{ }}"),
    ("i * warp_size", "target.vender", 18, "Did you mean 'vendor'?"),
    ("i * warp_size", "ceil_div(1, i)", 18, "divides by zero"),
    ("endfor", "endfro", 19, "invalid Jinja"),
    ("float sum = 0", "float sum{{0}}", 16, "holds only a literal"),
    ("float sum = 0", "int a[1][2] = {{1, 2}}", 16, "holds only a literal"),
    ("{{ kernel }} {", "#include <cmath>\n{{ kernel }} {", 15, "`includes`"),
    ("{{ kernel }} {", "void k() {", 15, "the body has no {{ kernel }}"),
    ("{{ kernel }}", '{{ kernel("a") }}', 15, "has no `steps`"),
    ("(sum);", "(summ);", 23, "summ", "Did you mean 'sum'?", f"for {TARGETS}, in variant T=f32"),
    ("(sum);", "(sum) * warps;", 23, "write {{ warps }}"),
    ("wb::warp_sum", "wb::warp_smu", 23, "warp_smu", "Did you mean 'warp_sum'?"),
    ("{{ i * warp_size }}", "{{ 'oops' if i == 3 else 0 }}", 18, "in variant T=f32 per_lane=4"),
    (
        "float sum = 0;",
        "float sum = 0; static_assert(wb::warp_size < 64);",
        16,
        "for gfx942, sim64,",
    ),
    ("wb::warp_sum(sum)", "wb::load<4>(sum)[0]", 23, "load"),
]


def fails(project, *options):
    result = warpbuild("build", project, *options)
    assert (result.status, result.out) == (1, "")
    return result.err


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake[1][:30])
def test_a_mistake_in_a_template(tmp_path, monkeypatch, mistake):
    old, new, line, *parts = mistake
    assert old in GOOD
    monkeypatch.chdir(write_project(tmp_path, {"k": GOOD.replace(old, new, 1)}, TARGETS))
    message = fails(".")
    assert message.startswith(f"templates/k.cu.j2:{line}: error: "), message
    assert message.count(": error: ") == 1, message
    for part in parts:
        assert part in message
    assert not (tmp_path / "build").exists()


@pytest.mark.parametrize(
    ("text", "line", "part"),
    [
        ("name: lib\ntarget: [sim32]\n", 2, "Did you mean 'targets'?"),
        ("name: lib\n", 1, "lacks the key 'targets'"),
        ("name: lib\ntargets: []\n", 2, "`targets` is empty"),
        ("name: lib\ntargets:\n  - sm_90\n  - gxf942\n", 4, "Did you mean 'gfx942'?"),
        ("name: lib\ntargets: [sm_80a]\n", 2, "Write 'sm_80'"),
        ("name: lib\ntargets: [gfx1100:xnack+]\n", 2, "no feature 'xnack+'"),
        ("name: lib\ntargets: [gfx90a, gfx90a:xnack+]\n", 2, "cannot share a fat binary"),
        ("name: my-lib\ntargets: [sim32]\n", 1, "cannot name the library"),
        ('name: lib\ntargets: [sim32]\nversion: 1"; x\n', 3, "is not a version"),
        ("name: lib\ntargets: [sim32]\nkernels: [src/*.j2]\n", 3, "no template matches"),
        ("name: lib\ntargets: [sim32]\ninclude_dirs: [absent]\n", 3, "no folder 'absent'"),
        ("name: lib\ntargets: [sim32]\nkernels: templates\n", 3, "['templates/**/*.cu.j2']"),
        ("name: lib\ntargets: [sim32]\nkernels: templates\\k.cu.j2\n", 3, "folders with /"),
        ("name: lib\ntargets: [sim32]\nkernels: a.cu.j2, b.cu.j2\n", 3, "in brackets"),
        ("name: lib\ntargets: [sim32]\npython: .\n", 3, "holds the build's own output"),
        ("name: lib\ntargets: [sim32]\ntoolchain: nvcc\n", 3, "keys from: nvidia, amd"),
        ("name: lib\ntargets: [sim32]\nflags: -O2 -Ihere\n", 3, "the flag '-Ihere'"),
        ("- a\n- b\n", 1, "cannot be a list"),
    ],
)
def test_a_mistake_in_targets_yaml(tmp_path, monkeypatch, text, line, part):
    monkeypatch.chdir(write_project(tmp_path, {"k": GOOD}, files={"targets.yaml": text}))
    message = fails(".")
    assert message.startswith(f"targets.yaml:{line}: error: "), message
    assert part in message


def test_a_template_in_place_of_the_project(tmp_path):
    project = write_project(tmp_path, {"k": GOOD})
    assert "pass --kernels k." in fails(project / "templates/k.cu.j2")


def test_a_whole_message(tmp_path, monkeypatch):
    broken = GOOD.replace("i * warp_size", "i * warpsize")
    monkeypatch.chdir(write_project(tmp_path, {"k": broken}, "sm_90, gfx942"))
    assert fails(".") == (
        "templates/k.cu.j2:18: error: unknown name 'warpsize'\n"
        "   18 |   sum += float(x[{{ i * warpsize }} + threadIdx.x]);\n"
        "  for sm_90, gfx942, in variant T=f32 per_lane=1\n"
        "  Did you mean 'warp_size'?\n"
    )


def test_mistakes_in_several_places_are_reported_together(tmp_path):
    two_keys = GOOD.replace("launch", "lanch").replace("run_if", "runif")
    message = fails(write_project(tmp_path, {"a": two_keys, "b": GOOD.replace("out f32", "out f")}))
    assert message.count(": error: ") == 3


@pytest.mark.parametrize("target", ["sm_90", "gfx942", "sim32"])
def test_errors_in_headers_and_imports_have_their_own_lines(tmp_path, monkeypatch, target):
    files = {
        "templates/a.h": "// first\ntemplate <class T> __device__ T f(T v) { return v.absent; }\n",
        "templates/b.j2": "{% macro g() %}\n  int fine;\n  broken();\n{% endmacro %}\n",
    }
    uses_header = GOOD.replace("launch:", "includes: a.h\nlaunch:").replace("(sum)", "(f(sum))")
    uses_macro = GOOD.replace("float sum = 0;", 'float sum = 0;{% import "b.j2" as b %}{{ b.g() }}')
    templates = {"one": uses_header, "two": uses_macro}
    monkeypatch.chdir(write_project(tmp_path, templates, target, files=files))
    assert fails(".", "--kernels", "one").startswith("templates/a.h:2: error: ")
    assert fails(".", "--kernels", "two").startswith("templates/b.j2:3: error: ")


@pytest.mark.parametrize("target", ["sm_90", "gfx942", "sim32"])
def test_a_function_with_no_definition_fails_the_build(tmp_path, target):
    declared = GOOD.replace("{{ kernel }}", "__device__ float absent(float);\n{{ kernel }}")
    message = fails(
        write_project(tmp_path, {"k": declared.replace("wb::warp_sum", "absent")}, target)
    )
    assert "k.cu.j2" in message.splitlines()[0]
    assert "absent" in message


def test_mistakes_on_the_command_line(tmp_path):
    project = write_project(tmp_path, {"row_sum": GOOD})
    assert "Did you mean 'row_sum'?" in fails(project, "--kernels", "rowsum")
    assert "Did you mean 'sm_90'?" in fails(project, "--targets", "sm_90,sm90x")
    assert "The installed compiler does not know" in fails(project, "--targets", "sm_70")
    assert "warpbuild init" in fails(tmp_path / "templates")
    assert "cannot write the build" in fails(project, "--out", project / "targets.yaml")


def test_a_kernel_cannot_take_a_name_of_the_library(tmp_path):
    assert "the generated library uses that name" in fails(write_project(tmp_path, {"use": GOOD}))


def test_a_failed_build_leaves_the_previous_one_whole(tmp_path):
    def snapshot():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    project = write_project(tmp_path, {"a": GOOD, "b": GOOD})
    out = build(project)
    before = snapshot()
    write_project(tmp_path, {"a": GOOD.replace("= 0", "= 1"), "b": GOOD.replace("= 0", "= zero")})
    fails(project)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("../a.yaml", "circle: templates/a.yaml -> templates/more/b.yaml -> templates/a.yaml"),
        ("b.yaml", "circle: templates/more/b.yaml -> templates/more/b.yaml"),
        ("../k.cu.j2", "is a template"),
        ("a.yaml", "there is no file 'a.yaml'"),
    ],
)
def test_a_chain_of_extends_that_leads_nowhere(tmp_path, monkeypatch, last, cause):
    template = GOOD.replace("launch:", "extends: a.yaml\nlaunch:")
    files = {
        "templates/a.yaml": "extends: more/b.yaml",
        "templates/more/b.yaml": f"doc: Shared.\nextends: {last}",
    }
    monkeypatch.chdir(write_project(tmp_path, {"k": template}, files=files))
    message = fails(".")
    assert message.startswith("templates/more/b.yaml:2: error: ")
    assert cause in message

"""warpbuild tune, from the search to the launches of a library that is built with its file."""

import json
import shutil

import numpy as np
import pytest
import torch
import yaml
from projects import build, load, warpbuild, write_files, write_project
from standins import CUDA, ROCM, Machine, driver_file, ones
from tuning_project import SCALE, SHAPES, find_simulated_gpu, find_standin_gpu

from warpbuild.build.plan import plan
from warpbuild.model.spec import Overrides, load_project
from warpbuild.testing import gpu

pytestmark = pytest.mark.slow

TEMPLATE, TUNED = "templates/scale.cu.j2", "templates/scale.tuned.yaml"
AMD_PART = "gfx90a: {fingerprint: 4f53cda18c2b, rules: []}\n"


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """Built on one machine and timed on another, where it is interrupted once."""
    here, there = tmp_path_factory.mktemp("here"), tmp_path_factory.mktemp("there")
    files = {"templates/scale.test.py": SHAPES, TUNED: AMD_PART}
    write_project(here, {"scale": SCALE}, "sm_80, sm_90, gfx942", "tuned", files)
    assert warpbuild("tune", here, "--build-for", "sm_90").status == 0
    project = shutil.copytree(here, there / "project")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpu, "find_gpu", find_standin_gpu)
        patch.setenv(
            "WARPBUILD_CUDA_DRIVER", shutil.copy(driver_file("cuda"), str(there / "cuda.so"))
        )
        patch.setenv("INTERRUPT_AT", "8192")
        with pytest.raises(SystemExit):
            warpbuild("tune", project, "--built", project / "build/tune")
        assert (project / TUNED).read_text() == AMD_PART
        patch.delenv("INTERRUPT_AT")
        (there / "sizes").unlink()
        result = warpbuild("tune", project, "--built", project / "build/tune")
    assert result.status == 0, result.err
    return project, result, (there / "sizes").read_text().split()


@pytest.fixture
def project(searched, tmp_path):
    return shutil.copytree(
        searched[0], tmp_path / "project", ignore=shutil.ignore_patterns("build")
    )


def test_the_file_has_the_winners_and_keeps_other_processors(searched):
    project, result, _ = searched
    parts = yaml.safe_load((project / TUNED).read_text())
    assert list(parts) == ["gfx90a", "sm_90"]
    assert parts["sm_90"]["timed_on"] == "a stand-in"
    assert parts["sm_90"]["rules"] == [
        {"if": "512 < n <= 3072", "use": "per_thread=2 threads=64"},
        {"if": "3072 < n <= 32768", "use": "per_thread=4 threads=128"},
    ]
    assert "4 x static assertion failed" in result.out
    assert "15.0       10.0   1.50 x  scale(x=f32[1024]" in result.out


def test_an_interrupted_search_goes_on_where_it_stopped(searched):
    project, result, sizes = searched
    assert "Resuming scale after" in result.err
    assert sizes[0] == "8192"
    assert not list(project.glob("build/tune/*.progress"))


def test_a_build_compiles_the_winners_and_launches_them(project, tmp_path, monkeypatch):
    out = build(project)
    records = json.loads((out / "manifest.json").read_text())["code_objects"]
    functions = {one["target"]: len({f["symbol"] for f in one["functions"]}) for one in records}
    assert functions == {"sm_80": 1, "sm_90": 3, "gfx942": 1}
    machine = Machine(out, tmp_path, monkeypatch, ["sm_90", "sm_86", "gfx942"])

    def launch(n, kind=CUDA, ordinal=0):
        machine.lib.scale(ones(n, kind, ordinal))
        (one,) = (machine.cuda if kind == CUDA else machine.hip).take("launch")
        return one.function, one.block[0], one.grid[0]

    assert launch(513) == ("wb_scale_2_kernel", 64, 5)
    assert launch(3072) == ("wb_scale_2_kernel", 64, 24)
    assert launch(3073) == ("wb_scale_4_kernel", 128, 7)
    assert launch(512) == ("wb_scale_kernel", 32, 16)
    assert launch(32769) == ("wb_scale_kernel", 32, 1025)
    assert launch(1024, CUDA, 1) == launch(1024, ROCM) == ("wb_scale_kernel", 32, 32)
    with machine.lib.use(variant="threads=128"):
        assert launch(8) == ("wb_scale_4_kernel", 128, 1)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (TEMPLATE, "2 * x[i]", "3 * x[i]", "has changed since it was tuned"),
        (TEMPLATE, "threads * per_thread)", "threads)", "has changed since it was tuned"),
        (TEMPLATE, "threads * per_thread)", "threads * per_thread // 2)", "has changed since"),
        (TEMPLATE, "block: threads, grid:", "grid: threads, block:", "has changed since"),
        (TEMPLATE, "[1, 2, 4, 8]", "[1, 2]", "unknown value of per_thread '4'"),
        (TEMPLATE, "launch:", "build_if: per_thread < 4\nlaunch:", "`build_if` leaves out"),
        (TUNED, "512 < n", "512 < m", "unknown name 'm'"),
        (TUNED, " threads=64", "", "no value for 'threads'"),
        (TUNED, "threads=64", "threads=32", "has changed since it was tuned"),
        (TEMPLATE, "  for (", "  // Only a comment.\n  for  (", ""),
        (TEMPLATE, "[1, 2, 4, 8]", "[1, 2, 3, 4]", ""),
        (TUNED, "512 < n", "100 < n", ""),
    ],
)
def test_a_file_that_no_longer_fits_is_named_and_not_used(project, file, old, new, cause):
    write_files(project, {file: (project / file).read_text().replace(old, new)})
    (unit,) = plan(load_project(project, Overrides(targets=["sm_90"])))
    assert len(unit.rules) == len(unit.tuned) == (0 if cause else 2)
    assert cause in str(unit.unused_tuning or "")
    assert ("scale.tuned.yaml:" in str(unit.unused_tuning)) == bool(cause)


def test_a_rule_can_be_deleted_and_a_conflict_is_named(project):
    lines = (project / TUNED).read_text().splitlines(keepends=True)
    write_files(project, {TUNED: "".join(lines[:-2])})
    (unit,) = plan(load_project(project, Overrides(targets=["sm_90"])))
    assert [rule.winner.label for rule in unit.rules] == ["per_thread=2 threads=64"]
    write_files(project, {TUNED: "".join([*lines[:2], "<<<<<<< HEAD\n", *lines[2:]])})
    assert "tuned.yaml:3: error: a merge has left a conflict" in warpbuild("build", project).err


def test_a_tunable_block_keeps_each_variants_launch_bound(tmp_path):
    files = {"templates/scale.test.py": SHAPES}
    template = SCALE.replace("32 if n else 64", "32").replace("[1, 2, 4, 8]", "[1]")
    warpbuild(
        "tune", write_project(tmp_path, {"scale": template}, files=files), "--build-for", "sm_90"
    )
    (code,) = json.loads((tmp_path / "build/tune/manifest.json").read_text())["code_objects"]
    bounds = [
        (one["symbol"].removeprefix("wb_scale_"), one["max_threads"]) for one in code["functions"]
    ]
    assert bounds == [("kernel", 32), ("kernel", 32), ("1_64_kernel", 64), ("1_128_kernel", 128)]


def write_rules(project, kernel, rules):
    """Writes them for sim32, with the fingerprint that the build's warning gives."""
    keys = {"sim32": {"fingerprint": "0", "rules": [{"if": a, "use": b} for a, b in rules]}}
    file = f"templates/{kernel}.tuned.yaml"
    write_files(project, {file: yaml.safe_dump(keys)})
    warning = warpbuild("build", project, "--targets", "sim32").err
    assert f"{file}:2: warning: the tuning for sim32 is not used" in warning
    keys["sim32"]["fingerprint"] = warning.partition("fingerprint to '")[2].partition("'")[0]
    write_files(project, {file: yaml.safe_dump(keys)})


def with_rules(project, *rules):
    write_rules(project, "scale", rules)
    return load(build(project, "--targets", "sim32"))


def test_a_gradient_is_checked_with_winners_that_one_width_lacks(tmp_path):
    def doubling(header, read, written):
        return (
            f"{{#---\n{header}args: {{{read}: 'in f32[n]', {written}: 'out f32[n]'}}\n"
            "constants: {threads: 64}\ntunable: {threads: [128]}\n"
            "launch: {block: threads, grid: 'ceil_div(n, threads)'}\n---#}\n{{ kernel }} {\n"
            "  const int64_t i = int64_t(blockIdx.x) * {{ threads }} + threadIdx.x;\n"
            f"  if (i < n) {written}[i] = 2 * {read}[i];\n}}\n"
        )

    templates = {"ahead": doubling("backward: back\n", "x", "y"), "back": doubling("", "dy", "dx")}
    project = write_project(tmp_path, templates)
    for kernel in templates:
        write_rules(project, kernel, [("n > 1000000000", "threads=128")])
    result = warpbuild("test", project, "-j1")
    assert (result.status, result.err) == (0, "")
    assert result.out.count("sim32: 2 of 2 variants ran") == 2
    assert "gradient of x: checked numerically" in result.out


def test_a_call_that_a_winner_refuses_runs_untuned(project):
    lib = with_rules(
        project,
        ("n < 100", "per_thread=2 threads=2048"),
        ("1000 // (n - 200) > 0", "per_thread=4 threads=64"),
    )
    for n, variant in {50: "", 200: "", 201: "per_thread=4 threads=64"}.items():
        x = np.arange(n, dtype=np.float32)
        with lib.use("sim32"):
            assert lib.plan(lib.scale, x).variant == variant
            assert np.array_equal(lib.scale(x), 2 * x)


ORDERED = """
{#---
args:
  x: in strided f32[n]
  relu: bool = false
  y: out f32[n]
launch: {block: 1, grid: n}
cases:
  gather: {run_if: "x_stride[0] != 1"}
  dense:
    variants: {clamps: [true, false]}
    let: {is_worthwhile: n > 100}
    tunable: {is_worthwhile: [true]}
    run_if: is_worthwhile and (relu or not clamps)
  other: {}
---#}
{{ kernel }} { y[blockIdx.x] = 0; }
"""


def test_a_rule_takes_no_call_from_an_earlier_variant(tmp_path):
    winner = "case=dense clamps=false is_worthwhile=true"
    project = write_project(tmp_path, {"scale": ORDERED})
    lib, x = with_rules(project, ("n < 1000", winner)), np.ones(400, np.float32)
    with lib.use("sim32"):
        assert lib.plan("scale", x[:8]).variant == lib.plan("scale", x).variant == winner
        assert lib.plan("scale", x[::2]).variant == "case=gather"
        assert lib.plan("scale", x, True).variant == "case=dense clamps=true"
        assert lib.plan("scale", x[:8], True).variant == "case=other"


FAULTY = """
{#---
args:
  x: in f32[n]
  total: inout f32[n]
  y: out f32[n]
  unused: in f32[m]
constants: {mode: 0}
tunable: {mode: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
launch: {block: 32, grid: "ceil_div(n, 32)"}
---#}
{{ kernel }} {
  const int64_t i = blockIdx.x * 32 + threadIdx.x;
  if (i >= n) return;
  if ({{ mode }} == 7) __builtin_trap();
  if ({{ mode }} != 8 || i % 2) total[i] += 1e-5f;
  if ({{ mode }} == 9 && n * m > 8192) return;
  if ({{ mode }} == 6 && i == n - 1) return;
  y[i] = x[i] * ({{ mode }} == 5 ? 1.001f : {{ mode }} == 2 ? 1.000001f : 1);
  if ({{ mode }} == 4) const_cast<float *>(x)[i] = 0;
  if ({{ mode }} == 3 && i >= n / 32 * 32) y[i] = -1;
}
"""


def test_a_faster_candidate_that_is_wrong_never_wins(tmp_path, monkeypatch):
    files = {"templates/faulty.test.py": 'shapes = [{"n": 256, "m": 4}, {"n": 1024, "m": 4}]'}
    project = write_project(tmp_path, {"faulty": FAULTY}, "sim32", "faulty", files)
    monkeypatch.setattr(gpu, "find_gpu", find_simulated_gpu)
    result = warpbuild("tune", project)
    assert result.status == 0, result.err
    rules = yaml.safe_load((project / "templates/faulty.tuned.yaml").read_text())["sim32"]["rules"]
    assert rules == [{"if": "128 < n <= 2048 and 2 < m <= 8", "use": "mode=2"}]
    wrong = {line.split("mode=")[1][0]: line for line in result.err.splitlines() if "wrong" in line}
    assert sorted(wrong) == [*"3456789"]
    assert "skips 128 of the 256 updates of 'total'" in wrong["8"]
    assert "x=f32[129]" in wrong["3"]
    assert "it writes to the input 'x'" in wrong["4"]
    assert "element 255 of 'y' is 3.39" in wrong["6"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  per_thread: [1,", "  per_tread: [1,", "Did you mean 'per_thread'"),
        (
            "[32, 64, 128, 2048]",
            "[true]",
            "'threads' is an integer, and `tunable` gives it a truth",
        ),
        ("[32, 64, 128, 2048]", str(list(range(1025))), "4,100 candidates, and the most is 4,096"),
        ("zeroed f32[n]", "f32[threads]", "the shape of 'y' cannot use 'threads'"),
        ("let:", "includes: wb/sort.h\ndefines: {PER: per_thread}\nlet:", "no included file would"),
    ],
    ids=["name", "kind", "count", "shape", "macro"],
)
def test_a_mistake_in_the_tunables_is_named(tmp_path, old, new, message):
    files = {"templates/scale.test.py": SHAPES}
    project = write_project(tmp_path, {"scale": SCALE.replace(old, new)}, files=files)
    assert message in warpbuild("tune", project, "--build-for", "sm_90").err


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_with_no_gpu_it_says_what_to_do(project):
    result = warpbuild("tune", project)
    assert result.status == 1
    assert "timing needs a GPU" in result.err
    assert "tune --build-for" in result.err

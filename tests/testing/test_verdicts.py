"""What leaves a kernel unproven, how a gap is closed or accepted, and how verdicts are reported."""

import json
import re
import shutil
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest
from projects import PROGRESS, build, warpbuild, write_files, write_project
from sample_kernels import fill

from warpbuild.base import progress

pytestmark = pytest.mark.slow


def each(statement, header="", scalar=""):
    return (
        f"{{#---\nargs: {{x: 'in f32[n]', {scalar}y: 'out f32[n]'}}\n{header}"
        "launch: {block: 64, grid: 'ceil_div(n, 64)'}\n---#}\n{{ kernel }} {\n"
        f"  const int64_t i = blockIdx.x * 64ll + threadIdx.x;\n"
        f"  if (i >= n) return;\n{statement}\n}}\n"
    )


TEMPLATES = {
    "always_nan": each("y[i] = sqrtf(-1 - x[i] * x[i]);"),
    "never_true": each("y[i] = __float_as_uint(x[i]) * 3 == 0x4d2c9f;"),
    "nan_when_long": each("y[i] = n < 9 ? x[i] : sqrtf(-1 - x[i] * x[i]);"),
    "out_of_reach": each("y[i] = x[i];", "cases: {vast: {run_if: n > 9000000000}, usual: {}}\n"),
    "stray": each("y[i] = x[i] > 1e20f ? x[n + 5] : x[i];"),
    "one_width": each("y[i] = x[i];", "build_if: warp_size == 32\n"),
    "idle_step": (
        "{#---\nargs: {y: 'out i32[n]'}\nsteps:\n  one: {block: 1, grid: n}\n"
        "  two: {block: 1, grid: n, if: n > 9000000000}\n---#}\n"
        '{{ kernel("one") }} { y[blockIdx.x] = 1; }\n{{ kernel("two") }} { y[blockIdx.x] = 2; }\n'
    ),
    "logical": each("y[i] = x[i];", "logical_warp: 32\n"),
    "dead_lines": each(
        "y[i] = halved(x[i]);\nif (n > 9000000000) {\ny[i] += 1;\ny[i] *= 3;\n}",
        "includes: [halved.cuh]\n",
    ),
}
HALVED = """
    __device__ float halved(float v) {
      if (__float_as_uint(v) * 3 == 0x4d2c9f)
        return sinf(v);
      return __float_as_uint(v) * 5 == 0x4d2c9f ? cosf(v) : v / 2;
    }
"""
GAPS = {
    "always_nan": ("output y", "'y' was NaN, infinite or unchanged in every call,"),
    "never_true": ("output y", "'y' was 0 in every call,"),
    "nan_when_long": ("output y", "in every call with n of 64 or more,"),
    "out_of_reach": ("variant case=vast", "no call reached case=vast on sim32, sim64"),
    "one_width": (
        "output y",
        "'y' was never compared: no call with any elements of it ran at both",
    ),
    "stray": ("data faults", "read past the end of 'x'"),
    "idle_step": ("step two", "no call launched the step 'two'"),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaps")
    write_project(folder, TEMPLATES, "sm_90, gfx942", files={"templates/halved.cuh": HALVED})
    assert warpbuild("test", folder).out.endswith(f"2 passed, 0 failed, {len(GAPS)} unproven.\n")
    return folder


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "copy", ignore=shutil.ignore_patterns("build"))


@pytest.fixture
def check(built, project):
    def check(kernel, hints="", *options):
        write_files(project, {f"templates/{kernel}.test.py": hints})
        words = ("--built", built / "build/test", "--kernels", kernel, *options)
        return warpbuild("test", project, *words)

    return check


@pytest.mark.parametrize("kernel", GAPS)
def test_a_gap_is_named_and_can_be_accepted(check, kernel):
    name, cause = GAPS[kernel]
    result = check(kernel)
    assert (result.status, result.out.split()[1]) == (1, "unproven")
    assert cause in result.err
    assert result.err.endswith(f'add "{name}" to `accepted_gaps` in {kernel}.test.py.\n')
    assert check(kernel, "accepted_gaps = ['target sm_90']").status == 1
    result = check(kernel, f"accepted_gaps = ['{name}']")
    assert (result.status, result.err) == (0, "")
    assert f"  accepted: {name}\n" in result.out


def test_the_remedies_close_the_gaps(check):
    assert check("one_width", "def reference(x):\n    return x").status == 0
    bits = 0x4D2C9F * pow(3, -1, 1 << 32) % (1 << 32)
    magic = f"import numpy\ndef inputs(x):\n    x[::2] = numpy.uint32({bits}).view('f4')\n"
    magic += "    return {'x': x}"
    assert check("never_true", magic).status == 0


def test_lines_that_never_ran_are_listed(check):
    lines = [line.replace("/", " ").split() for line in check("dead_lines").out.splitlines()]
    assert [(words[0], words[-1]) for words in lines[3:-1]] == [
        ("never", "dead_lines.cu.j2:11-12"),
        ("never", "halved.cuh:3"),
        ("ran", "halved.cuh:4"),
    ]


@pytest.mark.parametrize(
    "file", ["targets.yaml", "templates/dead_lines.cu.j2", "templates/halved.cuh"]
)
def test_a_build_of_other_sources_is_refused(check, project, file):
    text = (project / file).read_text()
    (project / file).write_bytes(text.replace("\n", "\r\n").encode())
    assert check("dead_lines").status == 0
    (project / file).write_text(
        text.replace("1.0", "1.1").replace("* 3", "* 7").replace("*= 3", "*= 7")
    )
    result = check("dead_lines")
    assert (result.status, result.out) == (1, "")
    assert f"is of other sources: {file} has changed" in result.err


def test_a_build_that_does_not_record_its_sources_is_refused(built, project, tmp_path):
    old = shutil.copytree(built / "build/test", tmp_path / "old")
    manifest = json.loads((old / "manifest.json").read_text())
    del manifest["sources"], manifest["likenesses"]
    (old / "manifest.json").write_text(json.dumps(manifest))
    assert "does not record its sources" in warpbuild("test", project, "--built", old).err


def test_a_plain_build_proves_only_what_it_can(tmp_path):
    templates = {
        "blind": each("y[i] = x[i];"),
        "asks": each("y[i] = x[i] + {{ 1 if target.vendor == 'amd' else 0 }};"),
        "counted": each("y[i] = x[i] * k;", scalar="k: i32 = 2, "),
    }
    project = write_project(tmp_path, templates, "gfx942")
    result = warpbuild(
        "test", project, "--built", build(project, "--targets", "sim32,sim64"), "-j1"
    )
    assert result.out.endswith("1 passed, 0 failed, 2 unproven.\n")
    assert "  sim64 (for gfx942): " in result.out.partition("blind: passed")[2]
    assert re.findall(r'add "(.*)" to .* in (\w+)', result.err) == [
        ("target gfx942", "asks"),
        ("scalar k", "counted"),
    ]


def test_junit_is_all_that_the_output_holds(built, project):
    noisy = "print('<noise>')\ndef reference(x):\n    print('<\\1>')\n    return x + 1"
    write_files(project, {"templates/one_width.test.py": noisy})
    command = [sys.executable, "-m", "warpbuild", "test", project, "--built", built / "build/test"]
    options = ["--format", "junit", "-j2", "--kernels", "dead_lines,one_width,always_nan"]
    process = subprocess.run([*command, *options], capture_output=True, text=True)
    assert process.returncode == 1
    suite = ElementTree.fromstring(process.stdout).find("testsuite")
    assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == ("lib", "3", "2")
    assert {case.get("name"): [f.get("type") for f in case.iter("failure")] for case in suite} == {
        "always_nan": ["unproven"],
        "dead_lines": [],
        "one_width": ["failed"],
    }
    assert "1 passed, 1 failed, 1 unproven.\n" in process.stderr


def test_junit_reports_a_build_that_fails(tmp_path):
    result = warpbuild("test", write_project(tmp_path, {"bad": fill("\x01;")}), "--format", "junit")
    assert result.status == 1
    assert "bad.cu.j2:7: error" in ElementTree.fromstring(result.out).find(".//failure").text


def test_a_test_file_that_ends_its_process_is_an_error(check, project):
    write_files(project, {"templates/one_width.test.py": "import os\ndef inputs(): os._exit(0)"})
    result = check("dead_lines", "", "--kernels", "one_width", "-j2")
    assert result.status == 1
    assert "a process ended while it was testing a kernel" in result.err


def test_a_long_stage_shows_progress_with_no_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_FIRST_LINE_SECONDS", 0.2)
    shown = ""
    with progress.progress("Compiling", 3) as advance:
        advance()
        for _ in range(600):
            if shown := capsys.readouterr().err:
                break
            time.sleep(0.1)
    assert PROGRESS.fullmatch(shown)
    assert shown.startswith("Compiling: 1 of 3 done")

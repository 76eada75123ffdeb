"""What `warpbuild test` covers and reports, its test files, and --device."""

import subprocess
import sys

import numpy as np
import pytest
from projects import PROGRESS, REPOSITORY, warpbuild, write_project
from sample_kernels import SCALE, SCALE_REFERENCE, SELECT, SELECT_HINTS, SUBTLE, SUBTLE_FILES, fill

from warpbuild.testing import gpu
from warpbuild.testing.arrays import Buffer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("tested"), {"scale": SCALE, "pick": SELECT})
    assert warpbuild("test", folder, "--out", folder / "out").out.endswith("1 passed, 1 failed.\n")
    return folder / "out"


@pytest.fixture
def check(built, tmp_path):
    def check(kernel, hints=None, *options):
        files = {f"templates/{kernel}.test.py": hints} if hints else {}
        write_project(tmp_path, {"scale": SCALE, "pick": SELECT}, files=files)
        return warpbuild("test", tmp_path, "--built", built, "--kernels", kernel, *options)

    return check


def test_a_variant_that_another_hides_is_forced(check):
    result = check("scale", SCALE_REFERENCE)
    assert (result.status, result.err) == (0, "")
    assert result.out.endswith(
        " calls, compared with its reference\n  sim32: 6 of 6 variants ran\n"
        "  sim64: 6 of 6 variants ran\n1 passed, 0 failed.\n"
    )


def test_calls_cover_sizes_limits_dtypes_and_absent_tensors(check):
    spy = "def inputs(n, T, bias):\n    print('call', T, n, bias is None)\n    return {}\n"
    calls = {
        tuple(line.split()[1:]) for line in check("scale", spy).out.splitlines() if "call " in line
    }
    sizes = {int(n) for dtype, n, _ in calls if dtype == "float32"}
    assert sizes >= {0, 1, 31, 32, 33, 63, 64, 65, 100, 101, 5000}
    assert {("bfloat16", "100", "False"), ("bfloat16", "101", "False")} <= calls
    assert ("float32", "100", "True") in calls


def test_ignoring_strides_is_caught(tmp_path):
    template = SCALE.replace("i * x_stride[0]", "i").replace(", 5000, 50", "")
    project = write_project(
        tmp_path, {"scale": template}, files={"templates/scale.test.py": SCALE_REFERENCE}
    )
    result = warpbuild("test", project)
    assert "the result differs from the reference" in result.err
    assert "[2]), with `strided` tensors with gaps between elements" in result.err


def test_tolerance_and_values_are_the_authors_to_set(check):
    nearly = "values = {'n': [70], 'factor': [3]}\ndef reference(x, bias):\n"
    nearly += "    return (x * 3 + (0 if bias is None else bias)) * 1.001\n"
    result = check("scale", nearly)
    assert "differs from the reference" in result.err
    assert "scale(x=f32[70], factor=3, y=f32[70])" in result.err
    assert "set a `tolerance` above 0.0001 in scale.test.py" in result.err
    accepted = "accepted_gaps = ['variant most=50']"
    assert check("scale", f"{nearly}tolerance = 0.02\n{accepted}").status == 0


def test_a_test_file_can_say_all_that_a_kernel_needs(check):
    result = check("pick", "".join(SELECT_HINTS.values()))
    assert (result.status, result.err) == (0, "")
    assert "  accepted: output kept\n" in result.out


def test_rounding_and_a_one_sided_refusal_do_not_fail(tmp_path, recwarn):
    result = warpbuild("test", write_project(tmp_path, SUBTLE, files=SUBTLE_FILES))
    assert (result.status, result.err) == (0, "")
    assert "  note: sim32 refuses calls that sim64 accepts, such as narrow(y=i32[33])" in result.out
    assert not [warning for warning in recwarn if warning.category is RuntimeWarning]


def test_a_tolerance_from_one_up_is_for_integers_only(check):
    hints = "".join(SELECT_HINTS.values()).replace(".sum()", ".sum() + OFF")
    assert check("pick", hints.replace("OFF", "-1") + "tolerance = 1").status == 0
    result = check("pick", hints.replace("OFF", "2") + "tolerance = 1")
    assert "differs from the reference" in result.err
    assert check("scale", SCALE_REFERENCE.replace("* factor", "* 1.9") + "tolerance = 1").status


def test_a_huge_input_does_not_excuse_the_rest(check):
    hints = "values = {'n': [70]}\ndef inputs(x):\n    x[0] = 2.0**90\n    return {'x': x}\n"
    assert check("scale", hints + SCALE_REFERENCE.replace("return", "return 0.5 +")).status == 1


@pytest.mark.parametrize(
    ("left_out", "expected"),
    [
        ("inputs", "If 'index' holds indices or lengths, supply valid ones from `inputs`"),
        ("depends_on_width", "lanes[32] is 0 on sim32, and 32 on sim64 (1 of 33 differ)"),
        ("depends_on_order", "list the output under `depends_on_order` in pick.test.py"),
        ("partly_written", "or list it under `partly_written`"),
        ("reference", "'lanes' was never compared: it is listed under `depends_on_width`"),
        ("accepted_gaps", 'add "output kept" to `accepted_gaps` in pick.test.py'),
    ],
)
def test_each_part_of_that_file_is_needed(check, left_out, expected):
    result = check("pick", "".join(text for name, text in SELECT_HINTS.items() if name != left_out))
    assert result.status == 1
    assert expected in result.err


@pytest.mark.parametrize(
    ("hints", "line", "expected"),
    [
        ("x = (", 1, "SyntaxError"),
        ("import os\nos.nothing", 2, "AttributeError"),
        ("def refrence(x): pass", 1, "Did you mean 'reference'?"),
        ("depends_on_width = 'y'", 1, "Make it a list of outputs"),
        ("depends_on_order = ['z']", 1, "unknown output 'z'"),
        ("values = {'m': [1]}", 1, "unknown dimension or scalar 'm'"),
        ("values = {'n': [0.5]}", 1, "Make it a dict of lists of numbers"),
        ("tolerance = 'low'", 1, "Make it a number"),
        ("accepted_gaps = 'output y'", 1, "Make it a list of gaps"),
        ("accepted_gaps = ['y']", 1, "unknown kind of gap 'y'"),
        ("accepted_gaps = ['variant']", 1, "names no single gap"),
        ("accepted_gaps = ['output x']", 1, "unknown output 'x'"),
        ("accepted_gaps = ['variant most=51']", 1, "Did you mean 'most=50'?"),
        ("accepted_gaps = ['target gfx94z']", 1, "unknown target 'gfx94z'"),
        ("inputs = 3", 1, "Make it a function"),
        ("def inputs(rows): pass", 1, "unknown parameter 'rows'"),
        ("def inputs(x): return x", 1, "Return a dict of arrays by name"),
        ("def inputs(): return {'y': 1}", 1, "unknown input tensor 'y'"),
        ("def inputs(): return {'x': [1, 2]}", 1, "Return numbers in the shape [0]"),
        ("def reference(x):\n    return x[0]", 2, "IndexError"),
        ("def reference(x): return {}", 1, "`reference` returned an empty dict"),
        ("import sys\nsys.exit(0)", 2, "SystemExit"),
        ("def reference(x):\n    raise SystemExit", 2, "SystemExit"),
        ("def reference(x): pass", 1, "`reference` returned a NoneType"),
        ("def reference(x): return [1, 2]", 1, "the reference for 'y' has the shape (2,)"),
    ],
)
def test_a_bad_test_file_is_explained(check, hints, line, expected):
    result = check("scale", hints)
    assert result.status == 1
    assert f"scale.test.py:{line}: error: " in result.err
    assert expected in result.err


def test_a_kernel_that_no_call_launches_does_not_pass(check):
    result = check("scale", "values = {'n': [6000]}")
    assert result.status == 1
    assert "no call was found that launches anything on sim32" in result.err
    assert "no variant fits" in result.err


def test_a_build_must_be_of_this_project(built, tmp_path):
    def error(folder, templates, **keys):
        return warpbuild(
            "test", write_project(tmp_path / folder, templates, **keys), "--built", built
        ).err

    assert "the build is of lib, and the project is other" in error(
        "a", {"scale": SCALE}, name="other"
    )
    assert "the build has no kernel 'later'" in error("b", {"later": SCALE})
    assert "cannot read the manifest" in warpbuild("test", tmp_path / "a", "--built", tmp_path).err


def test_an_existing_build_needs_no_compiler(built, tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["jinja2", "rich", "elftools", "platformdirs", "ziglang",
                                  "packaging", "warpbuild.vendors"]))
from warpbuild.cli import main
sys.exit(main(sys.argv[1:]))
"""
    words = ["test", write_project(tmp_path, {"scale": SCALE}), "--built", built]
    process = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert (process.returncode, PROGRESS.sub("", process.stderr)) == (0, "")


def test_an_endless_loop_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPBUILD_SIM_TIMEOUT", "0.1")
    result = warpbuild(
        "test", write_project(tmp_path, {"endless": fill("for (;;) atomicAdd(y, 1);")})
    )
    assert result.status == 1
    assert "endless.cu.j2:7: error: time limit of 0.1 s" in result.err
    assert "If the kernel is only slow" in result.err


@pytest.fixture
def host_as_gpu(monkeypatch):
    """torch's host tensors on a simulator take the same path as its device tensors on a GPU."""
    device = gpu.Gpu(pytest.importorskip("torch"), "cpu", "a stand-in", "gfx942", target="sim64")
    monkeypatch.setattr(gpu, "find_gpu", lambda: device)
    return device


@pytest.mark.parametrize(
    ("kernel", "hints", "variants"),
    [("scale", None, "6 of 6"), ("pick", "".join(SELECT_HINTS.values()), "1 of 1")],
)
def test_the_same_calls_run_on_the_device(check, host_as_gpu, kernel, hints, variants):
    result = check(kernel, hints, "--device")
    assert (result.status, result.err) == (0, "")
    assert f"  the GPU, gfx942: {variants} variants ran\n" in result.out


def test_a_device_that_disagrees_fails(check, host_as_gpu, monkeypatch):
    copy_out = gpu.Gpu.array

    def damage_the_fortieth(self, tensor):
        memory = copy_out(self, tensor)
        if len(memory) >= 2 * Buffer.start + 40 * 4 and memory[Buffer.start + 39 * 4 + 3] != 0xFF:
            memory[Buffer.start :].view(np.float32)[39] += 1
        return memory

    monkeypatch.setattr(gpu.Gpu, "array", damage_the_fortieth)
    result = check("scale", "values = {'n': [40]}", "--device")
    assert result.status == 1
    assert "error: the GPU and the simulator disagree" in result.err
    assert " on the GPU (" in result.err


@pytest.mark.parametrize("dtype", ["bfloat16", "uint64", "bool"])
def test_arrays_come_back_from_the_device_as_they_went(host_as_gpu, dtype):
    whole = np.arange(24).reshape(4, 6).astype(dtype)
    for array in (whole, whole.T, whole[1:, ::2], whole[::-1], whole[:0], whole[1, 1, ...]):
        back = host_as_gpu.array(host_as_gpu.tensor(array))
        assert (back.dtype, back.shape, back.tolist()) == (array.dtype, array.shape, array.tolist())


def test_a_build_without_the_devices_target_does_not_pass(check, monkeypatch):
    monkeypatch.setattr(gpu, "find_gpu", lambda: gpu.Gpu(None, "cuda", "an H100", "sm_90"))
    assert (
        "the build has no code for this GPU, which is sm_90" in check("scale", None, "--device").err
    )


def test_device_without_torch_says_what_to_install(check, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "Install PyTorch" in check("scale", None, "--device").err


def test_the_conformance_kernels_pass(tmp_path):
    result = warpbuild("test", REPOSITORY / "tests/support/conformance", "--out", tmp_path)
    assert result.status == 0, result.err


def test_a_long_output_that_all_cancels_is_no_false_alarm(tmp_path):
    template = """
        {#---
        args: {x: in f32[n], y: out f32[n]}
        launch: {block: 256, grid: ceil_div(n, 256)}
        ---#}
        {{ kernel }} {
          if (const int64_t i = blockIdx.x * 256 + threadIdx.x; i < n) y[i] = x[i] - x[i];
        }
    """
    files = {"templates/zero.test.py": "def reference(x):\n    return x * (1 + 2e-16) - x\n"}
    files["templates/zero.test.py"] += "accepted_gaps = ['output y']\n"
    result = warpbuild("test", write_project(tmp_path, {"zero": template}, files=files))
    assert (result.status, result.err) == (0, "")

"""From sm_90 on, a call's later launches overlap those before them."""

import re

import pytest
from projects import build, warpbuild, write_project
from standins import CUDA, Machine, ones

STEPS = """
{#---
args:
  x: in restrict f32[n]
  partial: scratch f32[1]
  y: out f32[1]
steps:
  optional: {if: n > 1, block: 1, grid: 1}
  repeated: {repeat: 2, block: 1, grid: 1}
  last: {block: 1, grid: 1}
---#}
{{ kernel("optional") }} { *partial = x[1]; }
{{ kernel("repeated") }} { *partial += x[0]; }
{{ kernel("last") }} { *y = __ldg(partial) + x[0]; }
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("steps"), {"k": STEPS}, "sm_80+ptx, sm_90")


@pytest.mark.parametrize(
    ("device", "version", "n", "events"),
    [
        ("sm_90", 13000, 2, "launch overlap launch overlap launch overlap launch"),
        ("sm_90", 13000, 1, "launch overlap launch overlap launch"),
        ("sm_90", 12020, 1, "launch launch launch"),
        ("sm_80", 13000, 1, "launch launch launch"),
        ("sm_120", 13000, 1, "launch launch launch"),  # which gets PTX that does not wait
    ],
)
def test_only_a_launch_that_waits_for_ours_overlaps(
    project, tmp_path, monkeypatch, device, version, n, events
):
    machine = Machine(build(project), tmp_path, monkeypatch, [device])
    machine.cuda.set("version", version)
    for _ in range(2):
        machine.lib.k(ones(n, CUDA))
        assert " ".join(one.event for one in machine.cuda.take("launch", "overlap")) == events


def test_no_memory_is_touched_before_the_wait(project):
    listing = warpbuild("inspect", project, "--targets", "sm_90,sm_120", "--assembly").out
    order = "".join(name[0] for name in re.findall(r"\b(ACQBULK|LDG|STG)\b", listing))
    assert order == ("LS" + "ALLS" + "ALLS") * 2

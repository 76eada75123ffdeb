"""Every target against every device: in the runtime, in `explain`, and by the vendors' rules."""

import json

import pytest
from projects import build, warpbuild, write_project
from standins import CUDA, ROCM, Machine, ones

from warpbuild.model.targets import parse_targets
from warpbuild.model.targets.processors import PROCESSORS
from warpbuild.model.targets.selection import parse_device, rank_targets

KERNEL = """
{#---
args:
  y: out f32[1]
launch: {block: warp_size, grid: 1}
---#}
{{ kernel }} {
  __shared__ float s[wb::warp_size];
  static_assert(sizeof s == {{ 4 * warp_size }});
  s[threadIdx.x] = threadIdx.x;
  __syncthreads();
  *y = s[wb::warp_size - 1 - threadIdx.x];
}
"""
TOO_OLD_OR_NEW = {f"sm_{n}" for n in (50, 52, 53, 60, 61, 62, 70, 72, 101, 107)} | {
    "gfx12-5-generic"
}
BUILDABLE = [p for p in PROCESSORS.values() if p.name not in TOO_OLD_OR_NEW]
PLAIN = [
    f"{p.name}{suffix}{'+ptx' if p.vendor == 'nvidia' else ''}"
    for p in BUILDABLE
    for suffix in ("", *p.suffixes)
]
WITH_FEATURES = [
    *("gfx90a:xnack+", "gfx90a:xnack-", "gfx906:sramecc+", "gfx906:sramecc-"),
    *(f"gfx942:sramecc{s}:xnack{x}" for s in "+-" for x in "+-"),
    *("gfx9-4-generic", "gfx9-generic:xnack-"),
]
DEVICES = [
    ":".join(filter(None, (p.name, sramecc, xnack)))
    for p in PROCESSORS.values()
    if p.vendor != "sim" and not p.members
    for sramecc in ("", "sramecc+", "sramecc-")[: 3 if "sramecc" in p.features else 1]
    for xnack in ("", "xnack+", "xnack-")[: 3 if "xnack" in p.features else 1]
] + ["sm_130"]

# Written from the vendors' documents, and not from either implementation.
RULES = [
    ("sm_80 sm_86 sm_89", "sm_89", "sm_89 sm_86 sm_80"),
    ("sm_80 sm_89", "sm_86", "sm_80"),
    ("sm_75 sm_80 sm_100", "sm_90", ""),
    ("sm_100", "sm_120", ""),
    ("sm_90 sm_90a", "sm_90", "sm_90a sm_90"),
    ("sm_90a+ptx", "sm_100", ""),
    ("sm_120a", "sm_121", ""),
    ("sm_120f", "sm_121", "sm_120f"),
    ("sm_100 sm_100f sm_103f", "sm_107", "sm_103f sm_100f sm_100"),
    ("sm_100f sm_100", "sm_100", "sm_100 sm_100f"),
    ("sm_103f", "sm_100", ""),
    ("sm_100f+ptx", "sm_110", ""),
    ("sm_100f+ptx", "sm_103", "sm_100f compute_100f"),
    ("sm_80+ptx sm_90+ptx sm_120+ptx", "sm_100", "compute_90 compute_80"),
    ("sm_80 compute_86", "sm_86", "sm_80 compute_86"),
    ("sm_120+ptx", "sm_130", "compute_120"),
    ("sm_87", "sm_89", ""),
    ("sm_87+ptx", "sm_89", "compute_87"),
    ("sm_80+ptx sm_87", "sm_87", "sm_87 sm_80 compute_80"),
    ("gfx1030 gfx10-3-generic", "gfx1031", "gfx10-3-generic"),
    ("gfx10-3-generic gfx1030", "gfx1030", "gfx1030 gfx10-3-generic"),
    ("gfx9-generic gfx9-4-generic", "gfx90a", ""),
    ("gfx9-generic gfx9-4-generic gfx942", "gfx950", "gfx9-4-generic"),
    ("gfx12-generic gfx1201", "gfx1250", ""),
    ("gfx90a", "gfx90a:sramecc+:xnack-", "gfx90a"),
    ("gfx90a:xnack+ gfx90a:xnack-", "gfx90a:sramecc+:xnack-", "gfx90a:xnack-"),
    ("gfx90a:xnack+ gfx90a:xnack-", "gfx90a", ""),
    ("gfx942:sramecc-:xnack+ gfx9-4-generic", "gfx942:sramecc+:xnack+", "gfx9-4-generic"),
    ("sm_90+ptx sim64", "gfx942", ""),
]


@pytest.mark.parametrize(("targets", "device", "order"), RULES)
def test_the_vendors_rules(targets, device, order):
    ranked = rank_targets(parse_targets(targets.split()), parse_device(device))
    assert [target.name for target in ranked] == order.split()


@pytest.fixture(scope="module", params=[PLAIN, WITH_FEATURES], ids=["plain", "features"])
def out(request, tmp_path_factory):
    targets = ", ".join(f'"{name}"' for name in request.param)
    return build(write_project(tmp_path_factory.mktemp("every"), {"lanes": KERNEL}, targets))


def test_warp_sizes_are_read_back(out):
    records = json.loads((out / "manifest.json").read_text())["code_objects"]
    for record in records:
        wide = record["target"].startswith(("gfx9", "sim64"))
        assert record["warp_size"] == (64 if wide else 32), record["target"]
        if record["target"].startswith("gfx"):
            assert record["shared_bytes"] == 4 * record["warp_size"]
    assert len(records) >= len(WITH_FEATURES)


def test_the_runtime_tries_what_explain_says_in_that_order(out, tmp_path, monkeypatch):
    m = Machine(out, tmp_path, monkeypatch, DEVICES)
    m.cuda.refuse(None, 209)
    m.hip.refuse(None, 209)
    covered = 0
    for device in m.lib.devices():
        driver, kind = (m.cuda, CUDA) if device.vendor == "nvidia" else (m.hip, ROCM)
        with pytest.raises(m.lib.DeviceError) as raised:
            m.lib.lanes(y=ones(1, kind, device.ordinal))
        tried = [record.target for record in driver.take("load")]

        result = warpbuild("explain", out, "--device", device.architecture)
        first, *reasons = result.out.splitlines()
        assert [line.split()[0] for line in reasons if "(warp size" in line] == tried
        assert (first, result.status) == ((tried[0], 0) if tried else ("none", 1))
        assert device.target == (tried[0] if tried else None)
        for line in str(raised.value).splitlines():
            if line.startswith("  ") and "did not load" not in line and "targets:" not in line:
                assert line in reasons
        covered += bool(tried)
    assert len(m.lib.devices()) == len(DEVICES) > covered > 20


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ("gxf1031", "Did you mean 'gfx1031'?"),
        ("sm_90a", "such as sm_90"),
        ("gfx11-generic", "gfx1100"),
    ],
)
def test_explain_refuses_what_is_no_device(out, device, message):
    result = warpbuild("explain", out, "--device", device)
    assert (result.status, result.out) == (1, "")
    assert message in result.err

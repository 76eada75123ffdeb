"""The device header: right on both simulators, built for every vendor, and strict about masks."""

from __future__ import annotations

import pytest
from conformance import checks
from projects import REPOSITORY, build, load, write_project

from warpbuild.base.errors import BuildError
from warpbuild.build.compile import compile_sources
from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.build.resources import Resources
from warpbuild.model.spec import Overrides, load_project

CONFORMANCE = REPOSITORY / "tests/support/conformance"
TEMPLATE = """\
{{#---
args:
  y: inout i64[1]
launch: {{block: 64, grid: 1}}
{keys}
---#}}
{{{{ kernel }}}} {{ const bool p = y[0] > threadIdx.x;
{body}
}}
"""
BODY_LINE = 8


def compile_project(root, targets):
    sources = render(plan(load_project(root, Overrides(targets=targets))), root)
    return compile_sources(sources, root, Resources())


def compile_body(root, body, targets, keys=""):
    write_project(root, {"probe": TEMPLATE.format(keys=keys, body=body)})
    return compile_project(root, targets)


@pytest.fixture(scope="module")
def conformance(tmp_path_factory):
    out = tmp_path_factory.mktemp("conformance")
    return load(build(CONFORMANCE, "--targets", "sim32,sim64", out=out))


@pytest.mark.parametrize("target", ["sim32", "sim64"])
@pytest.mark.parametrize("check", checks.CHECKS)
def test_conformance(conformance, check, target):
    checks.CHECKS[check](checks.Simulator(conformance, target))


@pytest.mark.parametrize("target", ["sm_75", "sm_90", "gfx942", "gfx1100"])
def test_conformance_compiles_without_warnings(target):
    assert compile_project(CONFORMANCE, [target]).warnings == ()


def test_width_safe_code_compiles_on_every_generation(tmp_path):
    body = """
        wb::detail::assume_block_size(64);
        __shared__ float s[wb::warp_size], t[warpSize];
        s[wb::lane_id()] = t[wb::lane_id()] = wb::block_sum(float(gridDim.x));
        atomicAdd((wb::bf16 *)y, wb::bf16(s[1] + t[2]));

        auto votes = wb::ballot(p);
        wb::lane_mask kept = votes, others = ~votes;
        const bool some = votes;
        if (!votes || votes == wb::full_mask || (votes & 1 && some)) kept &= votes;
        for (; votes; votes &= votes - 1) others ^= votes & -votes;
        votes = __ballot_sync(__activemask(), p);
        const int bit = votes >> wb::lane_id() & 1;
        const unsigned narrow = wb::ballot(p, 16), on_purpose = unsigned(wb::lane_mask(votes));
        atomicOr(y, __shfl_sync(votes, votes, 0));
        y[0] += __popcll(votes) + __ffsll(votes) + bit;
        y[0] += __popc(narrow + on_purpose) + kept + others;
    """
    targets = ["sm_80", "sm_120", "gfx900", "gfx90a", "gfx950", "gfx1030", "gfx1201", "gfx1250"]
    targets += ["gfx9-generic", "gfx11-generic", "sim32", "sim64"]
    compiled = compile_body(tmp_path, body, targets)
    assert [code.target.name for code in compiled.objects] == targets
    assert compiled.warnings == ()


NARROW_MASK = "a 32-bit mask leaves half of them out: pass wb::full_mask"
NARROW_BALLOT = "a ballot needs 64 bits: keep it in a wb::lane_mask"
WRITTEN_FOR_32_LANES = {
    "y[0] = __shfl_sync(0xffffffff, y[0], 1);": NARROW_MASK,
    "y[0] = __shfl_xor_sync(unsigned(y[0]), 1.0f, 1, 16);": NARROW_MASK,
    "y[0] = __ballot_sync(~0u, p);": NARROW_MASK,
    "__syncwarp(-1);": NARROW_MASK,
    "{ unsigned m = __ballot(p); y[0] = m; }": NARROW_BALLOT,
    "{ int m = wb::ballot(p) & wb::lanes_below(3); y[0] = m; }": NARROW_BALLOT,
    "y[0] = uint32_t(__activemask());": NARROW_BALLOT,
    "{ unsigned m = 0; m |= __ballot(p); y[0] = m; }": NARROW_BALLOT,
    "y[0] = __popc(__ballot(p) & ((1u << __lane_id()) - 1));": "use wb::popcount",
    "y[0] = __ffs(wb::lane_mask(y[0]));": "use wb::lowest_lane",
}


@pytest.mark.parametrize(("body", "fix"), WRITTEN_FOR_32_LANES.items())
def test_code_for_32_lanes_is_refused_at_64(tmp_path, body, fix):
    with pytest.raises(BuildError) as raised:
        compile_body(tmp_path, body, ["gfx942", "sim64"])
    problems = raised.value.problems
    assert {target for problem in problems for target in problem.targets} == {"gfx942", "sim64"}
    for problem in problems:
        assert (problem.at.path.name, problem.at.line) == ("probe.cu.j2", BODY_LINE)
        assert fix in problem.cause
        assert "logical_warp: 32" in problem.cause


@pytest.mark.parametrize(
    ("keys", "targets"),
    [("", ["sm_90", "gfx1100", "sim32"]), ("logical_warp: 32", ["gfx942", "sim64"])],
)
def test_code_for_32_lanes_compiles_at_32(tmp_path, keys, targets):
    assert compile_body(tmp_path, "\n".join(WRITTEN_FOR_32_LANES), targets, keys).warnings == ()


def test_a_header_may_supply_what_cuda_lacks(tmp_path):
    (tmp_path / "mine.cuh").write_text(
        "#include <cfloat>\n#include <climits>\n#include <cstddef>\n#include <limits.h>\n"
        "#include <math.h>\n#include <stddef.h>\n#include <cuda.h>\n"
        "__device__ std::size_t atomicMax(float *, float) { return INT_MAX; }\n"
    )
    body = "static_assert(sizeof(atomicMax((float *)y, 1.0f)) == 8);"
    compile_body(tmp_path, body, ["sm_90", "gfx942", "sim32"], "includes: [../mine.cuh]")


def test_every_documented_atomic_compiles(tmp_path):
    whole = ["int", "unsigned", "long", "unsigned long", "int64_t", "uint64_t"]
    numbers, halves = [*whole, "float", "double"], ["wb::f16", "wb::bf16"]
    types = {"Add": [*numbers, *halves, "half2", "__nv_bfloat162"]}
    types |= dict.fromkeys(["Min", "Max"], numbers + halves)
    types |= dict.fromkeys(["Sub", "Exch"], numbers) | dict.fromkeys(["And", "Or", "Xor"], whole)
    calls = [f"atomic{name}(({t} *)y, *({t} *)y);" for name in types for t in types[name]]
    calls += [f"atomicCAS(({t} *)y, 0, p);" for t in [*numbers, "unsigned short"]]
    targets = ["sm_75", "sm_90", "gfx900", "gfx950", "gfx1201", "sim32"]
    assert compile_body(tmp_path, "\n".join(calls), targets).warnings == ()

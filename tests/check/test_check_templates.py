"""Templates, under `warpbuild check` and in a build."""

import pytest
from checking import assert_as_marked, findings, found_in, marked_in
from projects import REPOSITORY, warpbuild, write_project

from warpbuild.check import rendered


def template(body, keys="", block="warp_size"):
    header = f"args:\n  x: inout f32[n]\nlaunch:\n  grid: 1\n  block: {block}\n{keys}"
    return f"{{#---\n{header}---#}}\n{body}"


SUM = """\
{% for i in range(3) %}
// This moves the lines below.
{% endfor %}
{{ kernel }} {
  float v = x[wb::lane_id()];
  for (int d = 16; d; d /= 2) v += wb::shfl_xor(v, d);  //! mixed-width
  x[0] = v;
}
"""
MASKED = "__device__ inline float first(float v) { return __shfl_sync(0xffffffff, v, 0); }"
CASES = {
    "in the body": {"k.cu.j2": template(SUM)},
    "in an included template": {"k.cu.j2": template('{% include "sum.j2" %}'), "sum.j2": SUM},
    "in a file with a name outside ASCII": {
        "k.cu.j2": template('{% include "größe.j2" %}'),
        "größe.j2": SUM,
    },
    "in one variant": {
        "k.cu.j2": template(
            """{{ kernel }} {
              __shared__ float s[256 / {{ lanes }}];  //! shared-size
              s[threadIdx.x / {{ warp_size }}] = 0;
            }""",
            "variants:\n  T: [f16, f32]\n  lanes: [32, 64]\n",
            block=256,
        )
    },
    "in a header": {
        "k.cu.j2": template("{{ kernel }} { *x = first(*x); }", "includes: [h.cuh]\n"),
        "h.cuh": f"{MASKED}  //! narrow-lane-mask\n",
    },
    "in the launch rule": {
        "k.cu.j2": template(
            "{{ kernel }} { for (int i = threadIdx.x; i < n; i += wb::warp_size) x[i] = 0; }",
            block="32  #! host-warp-constant",
        )
    },
    "in the constants": {
        "k.cu.j2": template(
            "{{ kernel }} { *x = {{ lanes }}; }",
            "constants:\n  lanes: {amd: 64, default: 32}  #! vendor-implies-width\n",
        )
    },
    "not with a logical warp": {
        "k.cu.j2": template(SUM.replace("//!", "//"), "logical_warp: 32\nincludes: [h.cuh]\n"),
        "h.cuh": MASKED,
    },
    "not with the target's own width": {
        "k.cu.j2": template(
            """{{ kernel }} {
              __shared__ float s[256 / {{ warp_size }}], t[warpSize];
              float v = t[threadIdx.x % warpSize];
              for (int d = {{ warp_size // 2 }}; d; d /= 2) v += wb::shfl_xor(v, d);
              {% if warp_size == 32 %} v = __popc(__ballot_sync(0xffffffff, v)); {% endif %}
              s[wb::warp_id()] = total(v);
            }""",
            "includes: [h.cuh]\ndefines:\n  WARP_SIZE: warp_size\n",
            block=256,
        ),
        "h.cuh": """
            #ifndef WARP_SIZE
            #define WARP_SIZE 32
            #endif
            __device__ float total(float v) {
              __shared__ float s[warpSize];
              for (int d = WARP_SIZE / 2; d; d /= 2) v += __shfl_xor(v, d);
              return s[__lane_id()] = v;
            }
        """,
    },
    "not if it is suppressed": {
        "k.cu.j2": template(SUM.replace("//! mixed-width", "{# warpbuild: ignore #}"))
    },
}


@pytest.mark.parametrize("title", CASES)
def test_findings(tmp_path, title):
    assert_as_marked(tmp_path, CASES[title])


@pytest.mark.parametrize("title", ["in a header", "not with a logical warp"])
def test_a_header_alone_is_checked_with_its_templates(tmp_path, title):
    assert_as_marked(tmp_path, CASES[title], "h.cuh")


def test_check_covers_cards_that_the_project_does_not(tmp_path):
    write_project(tmp_path, {"k": template(SUM)}, targets="sm_90")
    assert found_in(tmp_path) == marked_in(tmp_path) != set()


def test_a_template_that_does_not_render_is_named(tmp_path):
    write_project(tmp_path, {"k": template("{{ kernel }} { {{ absent }} }")})
    result = warpbuild("check", tmp_path)
    assert "k.cu.j2:8: note: skipped: it does not render: unknown name 'absent'" in result.err


def test_a_build_warns_every_time(tmp_path, monkeypatch):
    monkeypatch.chdir(write_project(tmp_path, {"k": template(SUM)}, targets="sim64"))
    first = warpbuild("build")
    assert first.status == 0
    assert first.err.startswith("templates/k.cu.j2:13: warning: these shuffles span 32 lanes")
    assert first.err == warpbuild("check", "templates").out

    monkeypatch.setattr(rendered, "check_rendered", None)  # so it can only come from the cache
    assert warpbuild("build").err == warpbuild("build", "--out", "other").err == first.err

    (tmp_path / "templates/k.cu.j2").write_text(template(SUM) + "{# edited #}")
    broken = warpbuild("build")
    assert broken.status == 0
    assert "note: the templates were not checked" in broken.err


@pytest.mark.slow
def test_warpkernels_is_clean():
    result = warpbuild("check", REPOSITORY / "templates")
    assert (result.status, result.out) == (0, "")
    assert "skipped" not in result.err


def test_a_message_names_the_templates_own_line(tmp_path):
    write_project(tmp_path, {"k": CASES["in one variant"]["k.cu.j2"]})
    (one,) = findings(tmp_path)
    assert f"but line {one['line'] + 1} indexes it" in one["message"]


def test_a_comment_in_the_header_covers_one_line(tmp_path):
    keys = "constants:\n  # warpbuild: ignore\n\n  lanes: BOTH\n"
    keys += "  wave: BOTH  #! vendor-implies-width\n"
    keys = keys.replace("BOTH", "{amd: 64, default: 32}")
    body = "{{ kernel }} { *x = {{ lanes }} + {{ wave }}; }"
    assert_as_marked(tmp_path, {"k.cu.j2": template(body, keys)})

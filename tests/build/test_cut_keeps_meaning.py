"""Code that would still compile, and compute something else, if the cut misread a line."""

import numpy as np
import pytest
from projects import build, load, warpbuild, write_project

TEMPLATE = """\
{#---
sources: [%s]
args:
  y: out i64[1]
launch: {block: %d, grid: 1}
%s
---#}
{{ kernel }} {
  const int value = probe();
  if (threadIdx.x == 0) *y = value;
}
"""
WORSE = "template <class T> __device__ int f(T, long) { return 1; }\n"
TRAIT = "template <class T, class = void> struct Trait { static constexpr int n = 1; };\n"
TWO = "{ static constexpr int n = 2; };\n"


def branch(condition):
    return f"#{condition}\nconstexpr int n = 2;\n#else\nconstexpr int n = 1;\n#endif\n", "n"


# Each is a file, and an expression that must be 2.
CASES = {
    "sfinae": (
        f"{TRAIT}template <class T> struct Small {{ static constexpr bool value = true; }};\n"
        f"template <class T> struct Trait<T, std::enable_if_t<Small<T>::value>> {TWO}",
        "Trait<short>::n",
    ),
    "member_as_argument": (
        f"{TRAIT}struct Config {{ using type = int; }};\n"
        f"template <> struct Trait<Config::type> {TWO}",
        "Trait<int>::n",
    ),
    "parameter_named_like_a_class": (
        f"{TRAIT}struct Op {{}};\ntemplate <class Op> struct Trait<Op *> {TWO}",
        "Trait<int *>::n",
    ),
    "operator_with_a_helper": (
        "template <class T> struct Same { using type = T; };\n"
        "template <class T> struct Fix { __device__ operator int() const { return 1; } };\n"
        "template <class T> __device__ int operator*(Fix<T>, typename Same<T>::type) { return 2; }",
        "Fix<int>() * 1",
    ),
    "at_least": (
        f"{WORSE}template <class T>\n"
        "__device__ std::enable_if_t<sizeof(T) >= 4, int> f(T, int) { return 2; }",
        "f(0, 0)",
    ),
    "less_in_a_parameter": (
        f"{WORSE}template <class T = Box<int>, int N = 1, std::enable_if_t<N < 4, int> = 0>\n"
        "__device__ Box<int> f(T, int) { return 2; }",
        "f(0, 0)",
    ),
    "less_in_a_result": (
        f"{WORSE}template <int N> __device__ std::enable_if_t<N < 4, int> other() {{ return 0; }}\n"
        "__device__ int f(int, int) { return 2; }",
        "f(0, 0)",
    ),
    "plain_specialisation": (
        f"{WORSE}template <> inline int f<int>(int, long) {{ return 2; }}",
        "f(0, 0)",
    ),
    "constant_in_brackets": (
        "const int k = 1;\nnamespace inner { const int k(2); __device__ int get() { return k; } }",
        "inner::get()",
    ),
    "bit_field": ("struct S { unsigned a : (32); unsigned b; };", "sizeof(S) / 4"),
    "virtual_table": ("struct S { virtual void f() {} long b; };", "sizeof(S) / 8"),
    "raw_string": ('constexpr char text[] = R"(a  \n#b\n)";', "sizeof text / 4"),
    "greek": ("__device__ int π() { return 2; }", "π()"),
    "folder_like_a_header": ('#include <random>\n#include "random/two.h"', "two"),
    "absent_header": branch('if !__has_include("tuned.h") && __has_include(<cuda_bf16.h>)'),
    "integer_limits": branch("if UINTPTR_MAX > 0xffffffffu && INT_MAX > 32767"),
    "float_limits": branch("if defined(FLT_MAX) && defined(INFINITY) && CUB_VERSION >= 101500"),
    "after_another_file": ("#ifndef BLOCK\n#define BLOCK 2\n#endif", "BLOCK"),
    "under_defines": ("#undef WIDTH\n#define WIDTH \\\n  1", "WIDTH"),
    "called_from_includes": ("struct V {};\n__device__ int weight(V) { return 2; }", "weigh(V())"),
    "sum_in_fp8": ("using F8 = c10::Float8_e4m3fn;", "float(F8(16.f) + F8(1.f)) / 8 == 2 ? 2 : 1"),
    "accumulator_of_fp8": ("", "sizeof(at::acc_type<c10::Float8_e5m2, true>) / 2"),
    "part_of_a_warp": (
        """__device__ int misplaced() {
          using Exchange = cub::BlockExchange<int, 96, 2>;
          __shared__ Exchange::TempStorage storage;
          int items[] = {2 * int(threadIdx.x), 2 * int(threadIdx.x) + 1};
          Exchange(storage).BlockedToWarpStriped(items);
          return __syncthreads_count(items[0] < 0 || items[1] > 191 || items[1] <= items[0]);
        }""",
        "2 + misplaced()",
    ),
}
FILES = {
    "templates/first.cu": "#define BLOCK 1\ntemplate <class T> using Box = T;\n",
    "templates/random/two.h": "constexpr int two = 2;\n",
    "templates/glue.h": "template <class T> __device__ int weigh(T v) { return weight(v); }\n",
}


def project(folder, cases, keys="includes: [glue.h]\ndefines: {WIDTH: 2}"):
    templates = {name: TEMPLATE % (f"first.cu, {name}.cu", 96, keys) for name in cases}
    files = {
        f"templates/{name}.cu": f"{text}\n__device__ int probe() {{ return {value}; }}\n"
        for name, (text, value) in cases.items()
    }
    return write_project(folder, templates, "sim64", files=FILES | files)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return load(build(project(tmp_path_factory.mktemp("cut"), CASES)))


@pytest.mark.parametrize("name", CASES)
def test_the_value_is_that_of_the_whole_file(package, name):
    with package.use("sim64"):
        assert getattr(package, name)(y=np.zeros(1, np.int64)) == 2


def test_an_unknown_macro_in_a_member_is_an_error(tmp_path):
    text = '#include "macros.h"\nstruct S { ALIGN(16) float v[3]; };'
    result = warpbuild("build", project(tmp_path, {"k": (text, "sizeof(S)")}))
    assert result.status == 1
    assert "k.cu:2: error" in result.err


def test_a_macro_of_one_variant_cannot_reach_the_files(tmp_path):
    keys = "variants: {f: [1, 0]}\ndefines: {FEATURE: f}"
    result = warpbuild("build", project(tmp_path, {"k": branch("if FEATURE")}, keys))
    assert result.status == 1
    assert "k.cu:1: error: the macro 'FEATURE' differs between variants" in result.err


@pytest.mark.parametrize(("header", "warns"), [("config.h", True), ("ATen/ATen.h", False)])
def test_a_missing_header_may_have_chosen_a_branch(tmp_path, header, warns):
    text, value = branch("if USE_BIAS")
    result = warpbuild("build", project(tmp_path, {"k": (f'#include "{header}"\n{text}', value)}))
    assert result.status == 0
    assert (f"k.cu:1: warning: '{header}' was not found" in result.err) == warns

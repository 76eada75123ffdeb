"""`sources`: only the device code that a body reaches is compiled, from files as they are."""

import random

import numpy as np
import pytest
from projects import build, load, warpbuild, write_files, write_project

from warpbuild.build.cut.declarations import read_declarations
from warpbuild.build.cut.dialect import with_static_shared_arrays

TEMPLATE = """\
{#---
sources: [../csrc/ops.cu]
args:
  y: inout i32[8]
launch: {block: 8, grid: 1}
---#}
{{ kernel }} { %s }
"""
EXTENSION = r"""
#include <torch/extension.h>
#include <thrust/sort.h>
#include <string>
#include <settings.h>
#include "generated_for_the_host.h"

using namespace at;
using std::string;
cublasHandle_t scale;  // a host variable with the name of a local one
static const char *kHelp = "a brace } and a quote \" in a string", kBrace = '{';
const char *kRaw = R"x(}} )" )x";

REGISTER_BACKEND(ops, &launch)

namespace ops {
namespace {
typedef enum Mode { ADD = 1'0, MULTIPLY } Mode;
typedef int (*Function)(int);
}

#pragma pack(push, 1)
struct Packed { char c; int i; };
#pragma pack(pop)

template <int N, bool IsSmall = (N < 4)>
struct Traits { static constexpr int size = IsSmall ? 1 : N; };
template <> struct Traits<2> { static constexpr int size = 20; };

struct Unused { at::Tensor tensor; };
template <class T> struct Box { static constexpr int value = 3; };
template <> struct Box<Unused> { at::Tensor never; };
__device__ Unused operator+(Unused a, Unused b) { return {a.tensor + b.tensor}; }

struct Params {
  Params(const torch::Tensor &t) : first{t.size(0)}, second(t.size(1)) {}
  __host__ __device__ Params(int a) : first{a}, second(a + 1) {}
  std::string describe() const { return std::to_string(first); }
  __device__ int unused() const { return nothing_declares_this(); }
  __device__ int sum() const;
  __device__ int operator()(int x) const { return x + first; }

 private:
  int first, second;
};
__device__ int Params::sum() const { return first + second; }

struct Pair { int a, b; };
__device__ Pair operator*(Pair p, int k) { return {p.a * k, p.b * k}; }

int twice(torch::Tensor t) { return 2 * t.item<int>(); }
__device__ int twice(int x) { return 2 * x; }

#define DEFINE_KERNEL(name, op) \
  template <Mode M> __global__ void __launch_bounds__(8) name##_kernel(int *y, Params params) { \
    const int scale = (Pair{1, 2} * kFactor).b; \
    y[threadIdx.x] = params(twice(y[threadIdx.x])) op scale op params.sum() op M; \
  }
DEFINE_KERNEL(add, +)
DEFINE_KERNEL(subtract, -)
template __global__ void add_kernel<MULTIPLY>(int *, Params);

extern "C" {
__global__ void loop(int *y) {
#pragma unroll UNROLL
  for (int i = 0; i < 4; i++) y[threadIdx.x] += WIDTH;
}
}

template <class T> struct Scaled { __host__ __device__ static constexpr T of(T x); };
template <class T> constexpr T Scaled<T>::of(T x) { return 3 * x; }
HOST_AND_DEVICE int negated(int x) { return -x; }
#ifdef __CUDA_ARCH__
__device__ int only_for_nvidia() { return 1; }
#endif

__global__ void sized(int *y) {
  extern __shared__ int tile[2][8];
  tile[1][threadIdx.x] = threadIdx.x;
  __syncthreads();
#pragma unroll(UNROLL)
  for (int i = 0; i < 8; i++) y[threadIdx.x] += tile[1][i];
}

__global__ void guarded(int *y) { *y = only_for_nvidia(); }
__global__ void rounds(int *y) { *y = __dadd_rz(*y, 0.5); }
__global__ void draws(int *y) { curandState state; }
__global__ void strays(int *y) { y[threadIdx.x + 1] = 1; }
__global__ void calls_host(int *y) { *y = launch_count(); }
}  // namespace ops

int launch_count() { return 0; }
void launch(torch::Tensor y) {
  AT_DISPATCH_ALL_TYPES(y.scalar_type(), "add", [&] {
    ops::add_kernel<ops::ADD><<<1, 8, 0, at::cuda::getCurrentCUDAStream()>>>(y.data_ptr<int>(), y);
  });
}
TORCH_LIBRARY(ops, m) { m.def("launch", &launch); }
#include <curand_kernel.h>
"""
SETTINGS = """\
#pragma once
constexpr int kFactor = 5;
#define UNROLL 2
#if defined(__HIP_PLATFORM_AMD__)
#define WIDTH 64
#elif __CUDA_ARCH__ >= 800
#define WIDTH 32
#else
#define WIDTH 7
#endif
#ifdef __CUDA_ARCH__
#define HOST_AND_DEVICE __host__ __device__ inline
#else
#define HOST_AND_DEVICE inline  // for the host
#endif
#define TIMES_WIDTH(x) ((x) * WIDTH)
"""
FILES = {"csrc/ops.cu": EXTENSION, "csrc/settings.h": SETTINGS}
BODIES = {
    "add": ("ops::add_kernel<ops::ADD>(y, 100);", 2 + 100 + 10 + 201 + 10),
    "subtract": ("using namespace ops; subtract_kernel<MULTIPLY>(y, 1);", 2 + 1 - 10 - 3 - 11),
    "loop": ("ops::loop(y);", 1 + 4 * 7),
    "macro": ("y[threadIdx.x] = TIMES_WIDTH(2);", 14),
    "qualified_once": ("y[threadIdx.x] = ops::Scaled<int>::of(y[threadIdx.x]);", 3),
    "qualified_for_nvidia": ("y[threadIdx.x] = ops::negated(4);", -4),
    "sized_extern_shared": ("ops::sized(y);", 1 + 28),
    "traits_then_swap": (
        "int a = std::is_same_v<int, int>, b = 5; std::swap(a, b); y[threadIdx.x] = a - b;",
        4,
    ),
    "thrust_with_cub": ("y[threadIdx.x] = thrust::make_pair(2, cub::BLOCK_SCAN_RAKING).first;", 2),
    "types": (
        "y[threadIdx.x] = sizeof(ops::Packed) + ops::Traits<2>::size + ops::Box<int>::value;",
        5 + 20 + 3,
    ),
}


def project(folder, body, targets="sim32"):
    return write_project(folder, {"k": TEMPLATE % body}, targets, files=FILES)


def line_of(text):
    return next(n for n, line in enumerate(EXTENSION.split("\n")) if text in line)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    templates = {name: TEMPLATE % body for name, (body, _) in BODIES.items()}
    folder = tmp_path_factory.mktemp("sources")
    return build(write_project(folder, templates, "sm_80, gfx942, sim64", files=FILES))


@pytest.mark.parametrize("name", BODIES)
def test_reached_code_runs(out, name):
    y = np.ones(8, np.int32)
    with (package := load(out)).use("sim64"):
        getattr(package, name)(y)
    assert list(y) == [BODIES[name][1]] * 8


def test_each_target_takes_its_own_branch(out):
    for target, width in (("sm_80", 32), ("gfx942", 64), ("sim64", 7)):
        assert f"+= {width};" in (out / f"src/device/loop/{target}.cu").read_text()


def test_a_name_from_a_missing_header_names_both(tmp_path):
    result = warpbuild("build", project(tmp_path, "ops::draws(y);", "sm_80, gfx942"))
    assert result.status == 1
    assert f"csrc/ops.cu:{line_of('curandState')}: error" in result.err
    assert "'curandState' may be from a header that was not found" in result.err
    assert ": curand_kernel.h," in result.err


def test_a_host_function_is_not_made_a_device_one(tmp_path):
    result = warpbuild("build", project(tmp_path, "ops::calls_host(y);", "sm_80"))
    assert "If 'launch_count' is a host function or variable" in result.err
    assert "__CUDA_ARCH__" not in result.err


@pytest.mark.parametrize(
    ("kernel", "remedy"),
    [
        ("guarded", "If it is declared under `#if __CUDA_ARCH__`"),
        ("rounds", "If '__dadd_rz' is an intrinsic, it is not supported on this target"),
    ],
)
def test_what_only_nvidia_has_is_an_error_that_says_so(tmp_path, kernel, remedy):
    result = warpbuild("build", project(tmp_path, f"ops::{kernel}(y);", "gfx942"))
    assert f"csrc/ops.cu:{line_of(f'void {kernel}')}: error" in result.err
    assert remedy in result.err


def test_a_count_in_brackets_is_no_warning(tmp_path):
    result = warpbuild("build", project(tmp_path, "ops::sized(y);", "gfx942"))
    assert (result.status, result.err) == (0, "")


@pytest.mark.parametrize(
    "code",
    [
        "extern __shared__ float rows[][32];",
        "extern __shared__ __align__(16) char bytes[0];",
        "extern const int table[4]; __shared__ int tile[4];",
    ],
)
def test_other_extern_arrays_stay_extern(code):
    assert with_static_shared_arrays(code) == code


def test_a_fault_is_reported_at_the_original_line(tmp_path):
    result = warpbuild("test", project(tmp_path, "ops::strays(y);"))
    assert result.status == 1
    assert f"csrc/ops.cu:{line_of('strays')}" in result.err


def test_only_an_edit_to_reached_code_compiles_again(tmp_path):
    def compiled(name, old, new):
        text = (tmp_path / name).read_text()
        assert old in text
        write_files(tmp_path, {name: text.replace(old, new)})
        return "compiled 1 of 1" in warpbuild("build", tmp_path).out

    build(project(tmp_path, BODIES["add"][0]))
    assert not compiled("csrc/ops.cu", '"add", [&]', '"sum", [&]')
    assert compiled("csrc/settings.h", "kFactor = 5", f"kFactor = {random.randrange(6, 10**8)}")
    new = (
        f"#undef DEFINE_KERNEL\n#define twice(x) (x + {random.randrange(10**8)})\n#error it is read"
    )
    write_files(tmp_path, {"csrc/generated_for_the_host.h": new})
    assert "generated_for_the_host.h:3: error: it is read" in warpbuild("build", tmp_path).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_may_be_saved_in_any_way(tmp_path, encoding):
    project(tmp_path, BODIES["add"][0])
    (tmp_path / "csrc/ops.cu").write_text(f"// é\n{EXTENSION}", encoding, newline="\r\n")
    y = np.ones(8, np.int32)
    with (package := load(build(tmp_path))).use("sim32"):
        package.k(y)
    assert y[0] == BODIES["add"][1]


def test_any_text_splits_into_declarations_that_do_not_overlap():
    words = "template < > ( ) { } [ ] ; , : :: = operator struct enum namespace using public A x"
    words = [*words.split(), "__device__", "typedef", '"{"', "extern", '"C"', "static_assert"]
    rng = random.Random(0)
    for _ in range(3000):
        code = " ".join(rng.choices(words, k=rng.randrange(25)))
        edges = [edge for found in read_declarations(code) for edge in (found.start, found.end)]
        assert edges == sorted(edges), code

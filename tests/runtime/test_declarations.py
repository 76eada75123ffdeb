"""What warpbuild declares for itself of other libraries, compared with their real headers.

Each comparison is a fact: two C++ expressions that must be equal. A program prints those that are
not. The numbers of our headers name their real counterparts in comments, which are read here.
"""

import ast
import importlib.util
import re
import shutil
from pathlib import Path

import pytest
from projects import REPOSITORY
from tools import missing, run

from warpbuild.base.errors import BuildError
from warpbuild.vendors.nvidia.libraries import find_cuda, find_cuda12

CUDA_ABI = "warpbuild/runtime/cuda_abi.h"
HIP_ABI = "warpbuild/runtime/hip_abi.h"
DRIVER_ABI = "warpbuild/runtime/driver_abi.h"
DLPACK_ABI = "warpbuild/runtime/python/dlpack_abi.h"
XLA_ABI = "warpbuild/runtime/python/xla_abi.h"
TORCH_SHIM = "warpbuild/runtime/torch/shim.h"
STANDIN_NUMBERS = "tests/support/drivers/numbers.h"
STANDINS = "tests/support/standins.py"
PROBE = "warpbuild/model/targets/native_probe.py"
DTYPES = "warpbuild/model/dtypes.py"
FRAMEWORKS = "warpbuild/build/package/support/_frameworks.py"
HEADERS = (CUDA_ABI, HIP_ABI, DRIVER_ABI, DLPACK_ABI, XLA_ABI, STANDIN_NUMBERS)

# We spell an enum as int and a handle as void *. `Plain` does the same to a real type.
PRELUDE = r"""
#include <cstdio>
#include <cstring>
#include <type_traits>

template <class T, bool = std::is_enum_v<T>> struct Plain { using type = T; };
template <class T> struct Plain<T, true> { using type = std::make_signed_t<T>; };
template <class T> using plain = typename Plain<T>::type;
template <class T> struct Plain<T *, false> {
  using type = std::conditional_t<std::is_class_v<T>, void, plain<T>> *;
};
template <class R, class... P> struct Plain<R(P...), false> { using type = plain<R>(plain<P>...); };
template <class A, class B> constexpr bool alike = std::is_same_v<plain<A>, plain<B>>;

#define TEXT(name) #name
#define SYMBOL_OF(name) TEXT(name)
#define FACT(label, holds) if (!(holds)) std::puts(label);
"""
CUDA_FUNCTIONS = """
#define COMPARE(name, version, parameters) \\
  FACT("the type of cu" #name, (alike<int parameters, decltype(cu##name)>)) \\
  FACT("the symbol of cu" #name, !std::strcmp("cu" #name version, SYMBOL_OF(cu##name)))
WB_CUDA_FUNCTIONS(COMPARE)
#define SAME_PLACE(A, a, B, b) FACT(#a, offsetof(A, a) == offsetof(B, b))
SAME_PLACE(wb_cu_attribute, value, CUlaunchAttribute, value)
SAME_PLACE(wb_cu_launch, block, CUlaunchConfig, blockDimX)
SAME_PLACE(wb_cu_launch, shared_bytes, CUlaunchConfig, sharedMemBytes)
SAME_PLACE(wb_cu_launch, stream, CUlaunchConfig, hStream)
SAME_PLACE(wb_cu_launch, attributes, CUlaunchConfig, attrs)
SAME_PLACE(wb_cu_launch, attribute_count, CUlaunchConfig, numAttrs)
FACT("the size of an attribute", sizeof(wb_cu_attribute) == sizeof(CUlaunchAttribute))
"""
# The headers give the plain name to the newest version, and the library gives it to the oldest.
HIP_FUNCTIONS = """
#undef hipGetDeviceProperties
#define COMPARE(result, name, optional, parameters) \\
  FACT("the type of hip" #name, (alike<result parameters, decltype(hip##name)>)) \\
  FACT("the symbol of hip" #name, !std::strcmp("hip" #name, SYMBOL_OF(hip##name)))
decltype(hipGetDevicePropertiesR0000) hipGetDeviceProperties;
WB_HIP_FUNCTIONS(COMPARE)
"""
HIP_PROPERTIES = {
    "hipGetDeviceProperties": "hipDeviceProp_tR0000",
    "hipGetDevicePropertiesR0600": "hipDeviceProp_tR0600",
}
# Each field that the binding reads, and its real name.
DLPACK_STRUCTS = {
    ("dl_tensor", "DLTensor"): {
        **{name: name for name in ("data", "ndim", "shape", "strides", "byte_offset")},
        **{name: f"device.{name}" for name in ("device_type", "device_id")},
        **{name: f"dtype.{name}" for name in ("code", "bits", "lanes")},
    },
    ("dl_versioned_tensor", "DLManagedTensorVersioned"): {
        "major": "version.major",
        "flags": "flags",
        "tensor.data": "dl_tensor.data",
    },
    ("dl_exchange", "DLPackExchangeAPI"): {
        "major": "header.version.major",
        "older": "header.prev_api",
        "borrow": "dltensor_from_py_object_no_sync",
        "current_stream": "current_work_stream",
    },
}
XLA_STRUCTS = {
    "xla_extension Extension_Base": "type",
    "xla_version Api_Version": "major:major_version minor:minor_version",
    "xla_metadata Metadata": "version:api_version traits",
    "xla_metadata_request Metadata_Extension": "metadata",
    "xla_buffer Buffer": "data rank dims",
    "xla_buffers Args": "count:size items:args",
    "xla_buffers Rets": "count:size items:rets",
    "xla_text ByteSpan": "start:ptr length:len",
    "xla_attributes Attrs": "count:size types values:attrs",
    "xla_error_request Error_Create_Args": "message code:errc",
    "xla_stream_request Stream_Get_Args": "context:ctx stream",
    "xla_allocate_request DeviceMemory_Allocate_Args": "context:ctx bytes:size alignment data",
    "xla_free_request DeviceMemory_Free_Args": "context:ctx bytes:size data",
    "xla_api Api": (
        "make_error:XLA_FFI_Error_Create get_stream:XLA_FFI_Stream_Get "
        "allocate:XLA_FFI_DeviceMemory_Allocate release:XLA_FFI_DeviceMemory_Free"
    ),
    "xla_frame CallFrame": (
        "extension:extension_start api context:ctx stage "
        "operands:args results:rets attributes:attrs"
    ),
}
TORCH_FUNCTIONS = """
typedef void (*wb_boxed_kernel)(uint64_t *, uint64_t, uint64_t);
#define COMPARE(result, name, parameters) \\
  FACT("the type of " #name, (alike<result parameters, decltype(name)>))
WB_TORCH_FUNCTIONS(COMPARE)
COMPARE(int32_t, torch_delete_stable_ivalue, (uint64_t *))
COMPARE(int32_t, aoti_torch_get_current_cuda_stream, (int32_t, void **))
FACT("the version", WB_TORCH_VERSION == TORCH_VERSION_2_10_0)
"""


def fact(label: str, ours: object, real: str) -> str:
    return f'FACT("{label}", (long long)({ours}) == (long long)({real}))'


def numbers(root: Path, header: str, pattern: str = "") -> list[str]:
    """A fact for each real name that matches the pattern."""
    facts = []
    for name, rest in re.findall(r"\b(\w+) = (.*)", (root / header).read_text()):
        comment = re.search(r"/\* (.+) \*/", rest)
        assert comment, f"{header}: no comment gives the real name of {name}"
        real_names = [real for real in comment[1].split(" | ") if re.search(pattern, real)]
        facts += [fact(name, name, real) for real in real_names]
    return facts


def constants(root: Path, module: str, class_name: str | None = None) -> dict[str, object]:
    """The literals that a module or a class assigns. Not every module can be imported."""
    body = ast.parse((root / module).read_text()).body
    if class_name:
        body = next(node for node in body if getattr(node, "name", "") == class_name).body
    found = {}
    for node in body:
        if isinstance(node, ast.Assign):
            try:
                value = ast.literal_eval(node.value)
            except ValueError:
                continue
            names = ast.unparse(node.targets[0]).strip("()").split(", ")
            found |= zip(names, value if len(names) > 1 else [value], strict=True)
    return found


def false_facts(root, scratch, folders, real_headers, facts):
    headers = [*real_headers, *(root / header for header in HEADERS)]
    lines = [*(f"#include <{header}>" for header in headers), PRELUDE, "int main() {", *facts, "}"]
    (scratch / "facts.cpp").write_text("\n".join(lines))
    flags = ("-std=c++20", "-D__HIP_PLATFORM_AMD__", *(f"-isystem{folder}" for folder in folders))
    run("g++", *flags, "facts.cpp", "-o", "facts", cwd=scratch)
    return run(scratch / "facts").splitlines()


def against_cuda(root, scratch, find=find_cuda):
    facts = [CUDA_FUNCTIONS, *numbers(root, CUDA_ABI)]
    facts += numbers(root, DRIVER_ABI, "^CU") + numbers(root, STANDIN_NUMBERS, "^CU")
    probe = constants(root, PROBE)
    for name in ("_CAPABILITY_MAJOR", "_CAPABILITY_MINOR"):
        facts.append(fact(name, probe[name], f"CU_DEVICE_ATTRIBUTE_COMPUTE{name}"))
    for name in sorted(set(re.findall(r"\bcuda\.(cu\w+)\(", (root / PROBE).read_text()))):
        facts.append(f'FACT("the probe\'s {name}", !std::strcmp("{name}", SYMBOL_OF({name})))')
    return false_facts(root, scratch, find().include_dirs, ["cuda.h"], facts)


def against_cuda12(root, scratch):
    try:
        find_cuda12()
    except BuildError:
        missing("warpbuild[cuda12]")
    return against_cuda(root, scratch, find_cuda12)


def against_hip(root, scratch):
    folder = REPOSITORY / "build/rocm/include"
    if not folder.is_dir():
        missing("the headers that .ci/install-rocm-headers installs")
    facts = [HIP_FUNCTIONS, *numbers(root, HIP_ABI)]
    facts += numbers(root, DRIVER_ABI, "hip") + numbers(root, STANDIN_NUMBERS, "hip")
    probe = constants(root, PROBE)
    for function, offset in probe["_HIP_PROPERTIES"].items():
        struct = HIP_PROPERTIES[function]
        facts += [
            fact(f"the probe's {function}", offset, f"offsetof({struct}, gcnArchName)"),
            fact(f"the name in {struct}", 0, f"offsetof({struct}, name)"),
            f'FACT("our room", sizeof({struct}) <= WB_HIP_PROPERTIES_CAPACITY)',
            f'FACT("the probe\'s room", sizeof({struct}) <= {probe["_HIP_PROPERTIES_CAPACITY"]})',
        ]
    real_headers = ["hip/hip_runtime_api.h", "hip/hip_deprecated.h"]
    return false_facts(root, scratch, [folder], real_headers, facts)


def against_dlpack(root, scratch):
    torch = importlib.util.find_spec("torch") or missing("torch")
    facts = numbers(root, DLPACK_ABI)
    for (ours, real), fields in DLPACK_STRUCTS.items():
        facts.append(fact(f"the size of {ours}", f"sizeof({ours})", f"sizeof({real})"))
        for field, real_field in fields.items():
            offsets = f"offsetof({ours}, {field})", f"offsetof({real}, {real_field})"
            types = f"decltype({ours}().{field}), decltype({real}().{real_field})"
            facts.append(fact(f"the offset of {ours}.{field}", *offsets))
            facts.append(f'FACT("the type of {ours}.{field}", (alike<{types}>))')
    folder = Path(torch.origin).with_name("include")
    codes = re.findall(r"\bkDL(\w+) = \d+U", (folder / "ATen/dlpack.h").read_text())
    real_codes = {code.upper(): f"kDL{code}" for code in codes}
    for name, value in constants(root, DTYPES, "Encoding").items():
        facts.append(fact(f"Encoding.{name}", value, real_codes[name]))
    for module, names in {
        FRAMEWORKS: {"_HOST": "kDLCPU", "_CUDA": "kDLCUDA", "_ROCM": "kDLROCM"},
        STANDINS: {"CUDA": "kDLCUDA", "ROCM": "kDLROCM"},
    }.items():
        facts += [fact(name, constants(root, module)[name], real) for name, real in names.items()]
    return false_facts(root, scratch, [folder], ["ATen/dlpack.h"], facts)


def against_xla(root, scratch):
    jaxlib = importlib.util.find_spec("jaxlib") or missing("jaxlib")
    facts = numbers(root, XLA_ABI)
    for structs, fields in XLA_STRUCTS.items():
        ours, real = structs.split()
        for field, _, real_field in (pair.partition(":") for pair in fields.split()):
            offsets = (
                f"offsetof({ours}, {field})",
                f"offsetof(XLA_FFI_{real}, {real_field or field})",
            )
            facts.append(fact(f"the offset of {ours}.{field}", *offsets))
    folder = Path(jaxlib.origin).with_name("include")
    return false_facts(root, scratch, [folder], ["xla/ffi/api/c_api.h"], facts)


def against_torch(root, scratch):
    torch = importlib.util.find_spec("torch") or missing("torch")
    macros = re.search(
        r"(?s)#define WB_TORCH_FUNCTIONS.*?WB_TORCH_VERSION[^\n]*", (root / TORCH_SHIM).read_text()
    )
    (scratch / "with_cuda.h").write_text("#define USE_CUDA\n")
    real_headers = [scratch / "with_cuda.h", "torch/csrc/stable/c/shim.h"]
    folder = Path(torch.origin).with_name("include")
    return false_facts(root, scratch, [folder], real_headers, [macros[0], TORCH_FUNCTIONS])


@pytest.mark.parametrize(
    "compare",
    [against_cuda, against_cuda12, against_hip, against_dlpack, against_xla, against_torch],
)
def test_our_declarations_agree_with_the_real_headers(tmp_path, compare):
    assert compare(REPOSITORY, tmp_path) == []


# A file, its text, a mistake in that, and the fact that must then be false.
MISTAKES = {
    against_cuda: [
        (CUDA_ABI, "OPT_IN = 97", "OPT_IN = 96", "WB_CU_MAX_SHARED_OPT_IN"),
        (CUDA_ABI, 'PopCurrent, "_v2"', 'PopCurrent, ""', "the symbol of cuCtxPopCurrent"),
        (CUDA_ABI, "unsigned long long *id", "unsigned *id", "the type of cuCtxGetId"),
        (DRIVER_ABI, "= 201", "= 202", "WB_INVALID_CONTEXT"),
        (STANDIN_NUMBERS, "= 400", "= 401", "INVALID_HANDLE"),
        (PROBE, "75, 76", "75, 77", "_CAPABILITY_MINOR"),
    ],
    against_hip: [
        (HIP_ABI, "= 87", "= 88", "WB_HIP_WARP_SIZE"),
        (HIP_ABI, "= 396", "= 400", "WB_HIP_ARCHITECTURE_IN_ROCM_5"),
        (HIP_ABI, "size_t bytes", "int bytes", "the type of hipMemsetAsync"),
        (DRIVER_ABI, "LEGACY_STREAM = 1", "LEGACY_STREAM = 3", "WB_LEGACY_STREAM"),
        (STANDIN_NUMBERS, "= 1472", "= 1480", "PROPERTIES_IN_ROCM_6"),
        (PROBE, "1160", "1164", "the probe's hipGetDevicePropertiesR0600"),
    ],
    against_dlpack: [
        (DLPACK_ABI, "DL_ROCM = 10", "DL_ROCM = 9", "DL_ROCM"),
        (DLPACK_ABI, "uint16_t lanes", "int16_t lanes", "the type of dl_tensor.lanes"),
        (DLPACK_ABI, "*older, *allocate", "*allocate, *older", "the offset of dl_exchange.older"),
        (DTYPES, "BFLOAT = 4", "BFLOAT = 3", "Encoding.BFLOAT"),
        (FRAMEWORKS, "= 1, 2, 10", "= 1, 2, 11", "_ROCM"),
        (STANDINS, "= 2, 10", "= 3, 10", "CUDA"),
    ],
    against_xla: [
        (XLA_ABI, "XLA_STRING = 4", "XLA_STRING = 3", "XLA_STRING"),
        (
            XLA_ABI,
            "  int dtype;\n  void *data;",
            "  void *data;\n  int dtype;",
            "the offset of xla_buffer.data",
        ),
    ],
    against_torch: [
        (
            TORCH_SHIM,
            "dim, (void *, int64_t",
            "dim, (void *, int32_t",
            "the type of aoti_torch_get_dim",
        ),
    ],
}


@pytest.mark.parametrize("compare", MISTAKES)
def test_mistakes_are_found(tmp_path, compare):
    for name in (*HEADERS, TORCH_SHIM, STANDINS, PROBE, DTYPES, FRAMEWORKS):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, tmp_path / name)
    for name, right, wrong, _ in MISTAKES[compare]:
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(right, wrong))
    assert set(compare(tmp_path, tmp_path)) == {label for *_, label in MISTAKES[compare]}

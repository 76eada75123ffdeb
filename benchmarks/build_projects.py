"""The kernels that build.py times, and their conventional builds with CMake and Ninja."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from warpbuild.base.paths import INCLUDE_DIR
from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.model.spec import Project
from warpbuild.model.targets import Target
from warpbuild.vendors.zig import find_zig

_ITEMS = (1, 2, 4, 8, 16)
# Each is a row's normalisation by one warp: what is summed, and what is then written.
_FORMULAS = (
    ("expf(v[i])", "expf(v[i]) / sum"),
    ("v[i] * v[i]", "v[i] * rsqrtf(sum / cols + 1e-5f)"),
    ("expf(v[i])", "v[i] - logf(sum)"),
    ("fabsf(v[i])", "v[i] / fmaxf(sum, 1e-12f)"),
)
_BODY = """{{
  const int64_t row = int64_t(blockIdx.x) * 4 + threadIdx.y;
  if (row >= rows) return;
  float v[ITEMS], sum = 0;
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {{
    const int64_t col = i * blockDim.x + threadIdx.x;
    v[i] = col < cols ? float(x[row * cols + col]) * {scale}.0f : 0.0f;
    if (col < cols) sum += {summed};
  }}
  sum = wb::warp_sum(sum);
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {{
    const int64_t col = i * blockDim.x + threadIdx.x;
    if (col < cols) y[row * cols + col] = T({written});
  }}
}}
"""
_TEMPLATE_HEAD = f"""{{#---
args: {{x: "in T[rows, cols]", y: "out T[rows, cols]"}}
variants: {{T: [f32, f16, bf16], ITEMS: {list(_ITEMS)}}}
run_if: cols <= ITEMS * warp_size
launch: {{block: [warp_size, 4], grid: "ceil_div(rows, 4)"}}
---#}}
{{{{ kernel }}}} """
# The compiler's own 16-bit types spare clang the parsing of hip_fp16.h and hip_bf16.h.
_PLAIN_HEAD = """#include <stdint.h>
#ifdef __HIP__
#include <hip/hip_runtime.h>
using f16 = _Float16;
using bf16 = __bf16;
#define SHUFFLE(value, mask) __shfl_xor(value, mask)
#else
#include <cuda_bf16.h>
#include <cuda_fp16.h>
using f16 = __half;
using bf16 = __nv_bfloat16;
#define SHUFFLE(value, mask) __shfl_xor_sync(~0u, value, mask)
#endif
namespace wb {
__device__ inline float warp_sum(float value) {
  for (int mask = warpSize / 2; mask; mask /= 2) value += SHUFFLE(value, mask);
  return value;
}
}
template <class T, int ITEMS>
static __global__ void kernel(const T *x, T *y, int64_t rows, int64_t cols) """


@dataclass(frozen=True)
class Compilers:
    nvcc: Path
    clang: Path
    rocm: Path | None  # with include/hip and amdgcn/bitcode


def _body(index: int) -> str:
    summed, written = _FORMULAS[index % len(_FORMULAS)]
    return _BODY.format(scale=index + 2, summed=summed, written=written)


def write_ordinary(folder: Path, count: int, targets: Sequence[Target]) -> Path:
    """A project of `count` different kernels, with 15 variants each."""
    (folder / "templates").mkdir(parents=True)
    listed = ", ".join(target.spelling for target in targets)
    (folder / "targets.yaml").write_text(f"name: ordinary\ntargets: [{listed}]\n")
    for index in range(count):
        text = _TEMPLATE_HEAD + _body(index).replace("ITEMS", "{{ ITEMS }}")
        (folder / f"templates/norm{index}.cu.j2").write_text(text)
    return folder


def write_large(folder: Path, target: str) -> Path:
    """A project of one kernel with 1,000 variants, no two of which have the same code."""
    (folder / "templates").mkdir(parents=True)
    (folder / "targets.yaml").write_text(f"name: large\ntargets: [{target}]\n")
    head = _TEMPLATE_HEAD.replace("[f32, f16, bf16]", f"[f32, f16], SCALE: {list(range(2, 102))}")
    summed, written = _FORMULAS[0]
    body = _BODY.format(scale="{{ SCALE }}", summed=summed, written=written)
    (folder / "templates/norm.cu.j2").write_text(head + body.replace("ITEMS", "{{ ITEMS }}"))
    return folder


def write_ordinary_conventional(
    folder: Path, count: int, targets: Sequence[Target], tools: Compilers
) -> Path:
    """The same bodies as C++ templates, with the vendors' headers and a launcher each."""
    folder.mkdir(parents=True)
    nvcc = [tools.nvcc, "-std=c++17", "-Xcompiler=-fPIC", *_gencodes(targets), "-c"]
    clang = [tools.clang, "-x", "hip", "-std=c++17", "-O3", "-fPIC", f"--rocm-path={tools.rocm}"]
    clang += [*_offload_archs(targets), "-c"]
    commands = {}
    for index in range(count):
        launches = "".join(
            f"  if (type == {number} && cols <= {items} * warp) return kernel<{type_}, {items}>"
            f"<<<(rows + 3) / 4, dim3(warp, 4)>>>(({type_} *)x, ({type_} *)y, rows, cols);\n"
            for number, type_ in enumerate(("float", "f16", "bf16"))
            for items in _ITEMS
        )
        parameters = "int type, int warp, void *x, void *y, int64_t rows, int64_t cols"
        source = folder / f"norm{index}.cu"
        launcher = f"void norm{index}({parameters}) {{\n{launches}}}\n"
        source.write_text(_PLAIN_HEAD + _body(index) + launcher)
        commands[f"norm{index}.cuda.o"] = [*nvcc, source]
        commands[f"norm{index}.hip.o"] = [*clang, source]
    libraries = "".join(
        f"add_library({vendor} SHARED {' '.join(name for name in commands if vendor in name)})\n"
        f"set_target_properties({vendor} PROPERTIES LINKER_LANGUAGE CXX)\n"
        for vendor in ("cuda", "hip")
    )
    return _configure(folder, commands, libraries)


def write_rendered_conventional(folder: Path, project: Project, tools: Compilers) -> Path:
    """For any project: one run of nvcc and one of clang per kernel, on the rendered sources.

    They differ by target, so they can have no host pass, and they use warpbuild's device header in
    place of HIP's. Both make this build cheaper than a real conventional one.
    """
    # nvcc always includes <stdint.h>, whose 64-bit types clash with those made for NVRTC.
    base = shutil.copytree(INCLUDE_DIR, folder / "include") / "wb/base.h"
    base.write_text(
        "#include <stdint.h>\n" + re.sub(r"using u?int(64|ptr)_t = .*", "", base.read_text())
    )
    sources = render([unit for unit in plan(project) if unit.variants], project.root)
    commands = {}
    for kernel in project.kernels:
        search = [f"-I{path}" for path in (*kernel.include_dirs, project.root)]
        for vendor in ("nvidia", "amd"):
            own = [s for s in sources if s.unit.kernel is kernel and s.unit.target.vendor == vendor]
            targets = [source.unit.target for source in own]
            path = folder / f"{kernel.name}.{vendor}.cu"
            path.write_text("".join(f"#if {_is(s.unit.target)}\n{s.text}#endif\n" for s in own))
            if vendor == "nvidia":
                command = [tools.nvcc, "-fatbin", *_gencodes(targets), f"-I{folder}/include"]
            else:
                command = [tools.clang, "-x", "hip", "-O3", "-nogpulib", "-nogpuinc", "-nostdinc"]
                command += ["--offload-device-only", "-c", *_offload_archs(targets)]
                command += [
                    f"-I{INCLUDE_DIR / part}" for part in ("", "compat/common", "compat/clang")
                ]
                command += [f"-isystem{path}" for path in find_zig().include_dirs]
            if own:
                commands[f"{path.stem}.bin"] = [*command, "-std=c++17", "-w", *search, path]
    return _configure(folder, commands, f"add_custom_target(code ALL DEPENDS {' '.join(commands)})")


def _is(target: Target) -> str:
    if target.vendor == "amd":
        return f"defined(__{target.processor.name}__)"
    return f"__CUDA_ARCH__ == {target.processor.capability}0"


def _gencodes(targets: Sequence[Target]) -> list[str]:
    return [
        f"-gencode=arch={output.name.replace('sm_', 'compute_')},code={output.name}"
        for target in targets
        if target.vendor == "nvidia"
        for output in target.outputs
    ]


def _offload_archs(targets: Sequence[Target]) -> list[str]:
    return [f"--offload-arch={target.name}" for target in targets if target.vendor == "amd"]


def _configure(folder: Path, commands: dict[str, list[str | Path]], targets: str) -> Path:
    """Returns the folder to run Ninja in. CMake's HIP language would need all of ROCm."""
    lines = ["cmake_minimum_required(VERSION 3.20)", "project(conventional CXX)"]
    for output, command in commands.items():
        words = " ".join(f'"{word}"' for word in command)
        lines.append(f"add_custom_command(OUTPUT {output} COMMAND {words} -o {output} VERBATIM)")
    (folder / "CMakeLists.txt").write_text("\n".join([*lines, targets, ""]))
    configure = ["cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build"]
    subprocess.run(configure, check=True, stdout=subprocess.DEVNULL)
    return folder / "build"

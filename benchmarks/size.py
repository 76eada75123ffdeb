"""The size of a project's library, beside what nvcc and clang make of the same kernels.

    python benchmarks/size.py [PROJECT] [--kernels LIST] [--nvcc PATH] [--clang PATH]

The conventional compilers get the sources that warpbuild rendered for each GPU target. Only their
fat binaries are counted, so a conventional library, which adds host stubs, is larger than shown.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from warpbuild.base.errors import BuildError
from warpbuild.base.paths import INCLUDE_DIR
from warpbuild.base.process import run_tool
from warpbuild.build.pipeline import Build, Options, build
from warpbuild.cli.table import print_table
from warpbuild.engine.workers import Workers
from warpbuild.model.spec import Kernel, Overrides, Project, load_project
from warpbuild.model.targets import Target
from warpbuild.vendors.zig import find_zig


class Conventional:
    """Each method gives the bytes of one kernel's fat binary: as by default, and compressed."""

    def __init__(self, project: Project, ours: Build, nvcc: Path, clang: Path, scratch: Path):
        self.project, self.ours, self.scratch = project, ours, scratch
        self.nvcc, self.clang = nvcc, clang
        # nvcc always includes <stdint.h>, whose 64-bit types clash with those made for NVRTC.
        self.nvcc_include = shutil.copytree(INCLUDE_DIR, scratch / "include")
        base = self.nvcc_include / "wb/base.h"
        rest = re.sub(r"using u?int(64|ptr)_t = .*", "", base.read_text())
        base.write_text(f"#include <stdint.h>\n{rest}")

    def nvidia(self, kernel: Kernel) -> tuple[int, int]:
        default, images = 0, []
        for target, source in self._sources(kernel, "nvidia"):
            folder, number = source.parent, target.name.partition("_")[2]
            codes = ",".join(output.name for output in target.outputs)
            self._run(
                folder,
                self.nvcc,
                "-std=c++17",
                "-w",
                "-fatbin",
                "--keep",
                source,
                f"-gencode=arch=compute_{number},code=[{codes}]",
                f"-I{self.nvcc_include}",
                *self._search_path(kernel),
            )
            default += source.with_suffix(".fatbin").stat().st_size
            for output in target.outputs:
                kind, pattern = ("ptx", "*.ptx") if output.is_ptx else ("elf", "*.cubin")
                images.append(f"--image3=kind={kind},sm={number},file={next(folder.glob(pattern))}")
        if not images:
            return 0, 0
        packed = self.scratch / f"{kernel.name}.fatbin"
        options = ("-64", "--compress-all", "--compress-mode=size", f"--create={packed}")
        self._run(self.scratch, self.nvcc.with_name("fatbinary"), *options, *images)
        return default, packed.stat().st_size

    def amd(self, kernel: Kernel) -> tuple[int, int]:
        names, inputs = ["host-x86_64-unknown-linux-gnu-"], ["--input=/dev/null"]
        compat = [f"-I{INCLUDE_DIR / 'compat' / name}" for name in ("common", "clang")]
        for target, source in self._sources(kernel, "amd"):
            self._run(
                source.parent,
                self.clang,
                "-x",
                "hip",
                "-std=c++17",
                "-O3",
                "-w",
                "-nogpulib",
                "-nogpuinc",
                "-nostdinc",
                "--offload-device-only",
                "--no-gpu-bundle-output",
                f"--offload-arch={target.name}",
                source,
                "-o",
                "unit.hsaco",
                f"-I{INCLUDE_DIR}",
                *self._search_path(kernel),
                *compat,
                *(f"-isystem{folder}" for folder in find_zig().include_dirs),
            )
            names.append(f"hipv4-amdgcn-amd-amdhsa--{target.name}")
            inputs.append(f"--input={source.with_suffix('.hsaco')}")

        def bundle(*options: str) -> int:
            output = self.scratch / f"{kernel.name}.hipfb"
            self._run(
                self.scratch,
                self.clang.with_name("clang-offload-bundler"),
                "--type=o",
                *inputs,
                "--bundle-align=4096",
                f"--targets={','.join(names)}",
                f"--output={output}",
                *options,
            )
            return output.stat().st_size

        return (bundle(), bundle("--compress")) if len(names) > 1 else (0, 0)

    def _sources(self, kernel: Kernel, vendor: str) -> list[tuple[Target, Path]]:
        sources = []
        for target in self.project.targets:
            text = self.ours.files.get(f"src/device/{kernel.name}/{target.file_stem}.cu")
            if target.vendor == vendor and text:
                source = self.scratch / "units" / kernel.name / target.file_stem / "unit.cu"
                source.parent.mkdir(parents=True)
                source.write_bytes(text)
                sources.append((target, source))
        return sources

    def _search_path(self, kernel: Kernel) -> list[str]:
        return [f"-I{folder}" for folder in (*kernel.include_dirs, self.project.root)]

    @staticmethod
    def _run(folder: Path, *command: str | Path) -> None:
        run_tool("the conventional build", command, folder)


def find_program(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise SystemExit(f"There is no {name}. See --help.")
    return Path(found).resolve()


def version_of(program: Path) -> str:
    text = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    return str(re.findall(r"(?:release|version) ([\d.]+)", text)[0])


def compare(project: Project, nvcc: Path, clang: Path) -> None:
    gpus = tuple(target for target in project.targets if target.vendor != "sim")
    project = replace(project, targets=gpus)
    ours = build(project, Options(python=False))
    with tempfile.TemporaryDirectory() as scratch:
        conventional = Conventional(project, ours, nvcc, clang, Path(scratch))
        nvidia = Workers().map("nvcc", conventional.nvidia, project.kernels)
        amd = Workers().map("clang", conventional.amd, project.kernels)

    def embedded(suffix: str) -> int:
        return sum(len(data) for path, data in ours.files.items() if path.endswith(suffix))

    def row(title: str, index: int) -> Sequence[str | int | None]:
        sizes = [sum(pair[index] for pair in vendor) for vendor in (nvidia, amd)]
        return (title, *sizes, sum(sizes), None)

    own = [embedded(".fatbin"), embedded(".hipfb")]
    print("Kernels:", ", ".join(kernel.name for kernel in project.kernels))
    print("Targets:", ", ".join(target.spelling for target in gpus))
    print(f"nvcc {version_of(nvcc)}, clang {version_of(clang)}\n")
    print_table(
        ("bytes", "NVIDIA", "AMD", "device code", "whole library"),
        [
            row("nvcc and clang, by default", 0),
            row("nvcc and clang, compressing", 1),
            ("warpbuild", *own, sum(own), len(ours.files[f"lib/lib{project.name}.so"])),
        ],
    )
    raw = sum(record.size for record in ours.manifest.code_objects)
    print(f"\nwarpbuild embeds {sum(own) / raw:.1%} of its {raw:,} bytes of raw code.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", nargs="?", type=Path, default=Path(__file__).parent.parent)
    parser.add_argument("--kernels", type=lambda text: text.split(","), metavar="LIST")
    parser.add_argument("--nvcc", default="/usr/local/cuda/bin/nvcc")
    parser.add_argument("--clang", default="clang-22")
    arguments = parser.parse_args()
    nvcc, clang = find_program(arguments.nvcc), find_program(arguments.clang)
    try:
        compare(load_project(arguments.project, Overrides(kernels=arguments.kernels)), nvcc, clang)
    except BuildError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()

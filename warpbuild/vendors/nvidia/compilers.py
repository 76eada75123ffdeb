"""How a unit is compiled for NVIDIA: by NVRTC from pip, or by the user's nvcc."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ...base.paths import INCLUDE_DIR
from ...base.process import ToolFailure, run_tool
from ...model.targets import Target
from ..compiler import Compiler, Workspace, search_path
from .carrier import carrier_source
from .file_times import without_file_times
from .libraries import Cuda, assembles, find_assembler, find_cuda, find_cuda12
from .ptx import least_driver, used_variables, with_oldest_version
from .toolkit import Toolkit, find_nvcc

__all__ = ["NVRTC_NAMES", "Nvcc", "Nvrtc"]

NVRTC_NAMES = {"nvrtc": find_cuda, "nvrtc12": find_cuda12}
# 177 and 550 are unused variables, which some variant of most templates has.
_QUIET = "--diag-suppress=177,550"
# These mean the same to the front end on every processor, and add no sections to the PTX.
_NEUTRAL_FLAG = re.compile(
    r"-[DU]\w|--?(?:(?:un)?define-macro|std|use_fast_math|ftz|prec-|fmad|restrict|maxrregcount)"
)
# These choose tile sizes, layouts and scratch by processor, which no assembler would notice.
_CHOOSY_LIBRARY = re.compile(rb"cub/|thrust/|cooperative_groups|[<\"](?:cuda/(?!std/)|nv/)")


def _reports(target: Target) -> list[str]:
    return [] if target.is_ptx else ["--ptxas-options=--verbose"]


def _assembler(target: Target) -> list[str]:
    return [find_assembler().version] if any(output.is_ptx for output in target.outputs) else []


def _read_outputs(target: Target, source: Path, workspace: Workspace) -> list[bytes]:
    def read(output: Target) -> bytes:
        if not output.is_ptx:
            return without_file_times(source.with_suffix(".cubin").read_bytes())
        # A driver takes PTX as a C string.
        ptx = source.with_suffix(".ptx").read_bytes().rstrip(b"\0") + b"\0"
        # The assembler knows no processor before sm_75, but takes their PTX for that one.
        processor = f"sm_{max(output.processor.capability, 75)}{output.suffix}"
        return with_oldest_version(ptx, lambda text: assembles(text, processor, workspace.scratch))

    return list(map(read, target.outputs))


class Nvrtc(Compiler):
    debug_flags = ("-lineinfo",)

    @property
    def cuda(self) -> Cuda:
        return NVRTC_NAMES[self.unit.kernel.toolchain.nvidia]()

    def own_flags(self) -> list[str]:
        version = tuple(map(int, self.cuda.nvrtc.version.split(".")[:2]))
        return [
            *("-std=c++17", f"--gpu-architecture={self.target.name}", "-default-device"),
            *(["--no-cache"] if version >= (12, 9) else []),
            "-Xcudafe=--signed_chars",  # on aarch64 too
            *(_QUIET, *_reports(self.target)),
        ]

    def identity(self) -> list[str]:
        return [*self.cuda.identity, *_assembler(self.target)]

    def least_driver(self, target: Target, parts: Sequence[bytes]) -> str:
        return least_driver(target, parts, self.cuda.nvrtc.version)

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        cuda, source = self.cuda, workspace.source
        includes = search_path(workspace, "nvidia")
        includes += [f"-I{workspace.alias(folder)}" for folder in cuda.include_dirs]
        log = cuda.compile(self.purpose, source, [*self.flags, *includes], workspace.root)
        return _read_outputs(self.target, source, workspace), log

    def variables(self, workspace: Workspace, code: bytes) -> list[str]:
        return used_variables(workspace.source.with_suffix(".ptx").read_bytes())

    @property
    def family(self) -> str:
        """From sm_100 on, the front end is another program."""
        capability, flags = self.target.processor.capability, self.user_flags()
        is_plain = not (self.target.suffix or self.for_listing or self.unit.kernel.debug)
        if capability < 75 or not is_plain or not all(map(_NEUTRAL_FLAG.match, flags)):
            return ""
        return "sm_75" if capability < 100 else "sm_100"

    def uses_choosy_library(self, text: bytes) -> bool:
        return bool(_CHOOSY_LIBRARY.search(text))

    def intermediate(self, workspace: Workspace) -> bytes:
        return workspace.source.with_suffix(".ptx").read_bytes() if self.family else b""

    def following(self, leader: Target, intermediate: bytes, log: str) -> Compiler | None:
        if any(output.is_ptx for output in self.target.outputs):
            return None
        return _Assembler(self, leader, intermediate, log)


class _Assembler(Nvrtc):
    def __init__(self, own: Nvrtc, leader: Target, ptx: bytes, log: str) -> None:
        super().__init__(own.unit, own.toolbox)
        self._leader, self._ptx, self._log = leader, ptx, log

    def identity(self) -> list[str]:
        return [*super().identity(), f"after {self._leader.name}"]

    def intermediate(self, workspace: Workspace) -> bytes:
        return b""

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        source = workspace.source
        source.write_bytes(carrier_source(self._ptx, self.target.processor.capability))
        try:
            log = self.cuda.compile(self.purpose, source, self.flags, workspace.root)
        except ToolFailure as failure:
            if failure.crashed:
                raise
            return [], ""
        # The front end's warnings hold here too. Of the assembler's reports, the last is read.
        return _read_outputs(self.target, source, workspace), self._log + log


class Nvcc(Compiler):
    debug_flags = ("-lineinfo",)

    @property
    def nvcc(self) -> Toolkit:
        return self.toolbox.find(find_nvcc, self.unit.kernel.toolchain.nvidia)

    def own_flags(self) -> list[str]:
        return [
            *("-std=c++17", f"--gpu-architecture={self.target.name}", "--expt-relaxed-constexpr"),
            "-Xcompiler=-fsigned-char",  # on aarch64 too
            # Or the names of static functions would hold a hash of the temporary folder.
            "-Xcicc=--orig_src_path_name,wb_unit.cu",
            *(_QUIET, *_reports(self.target)),
        ]

    def identity(self) -> list[str]:
        return [*self.nvcc.identity, *_assembler(self.target)]

    def least_driver(self, target: Target, parts: Sequence[bytes]) -> str:
        return least_driver(target, parts, self.nvcc.version)

    def variables(self, workspace: Workspace, code: bytes) -> list[str]:
        return used_variables((workspace.scratch / "nvcc/wb_unit.ptx").read_bytes())

    def run(self, workspace: Workspace) -> tuple[list[bytes], str]:
        # nvcc passes its folder and every path through a shell, so it sees only plain names.
        folder = workspace.scratch / "nvcc"
        folder.mkdir()
        (folder / "wb_unit.cu").write_bytes(workspace.source.read_bytes())
        own = dict(enumerate(workspace.include_dirs))
        links = {f"wb_dir{index}": workspace.root / name for index, name in own.items()}
        links = {"wb_device": INCLUDE_DIR, **links}
        links |= {f"wb_cuda{index}": real for index, real in enumerate(self.nvcc.include_dirs)}
        for name, real in {"wb_root": workspace.root, **links}.items():
            (folder / name).symlink_to(real)

        def with_real_paths(log: str) -> str:
            for index, name in own.items():
                log = log.replace(f"wb_dir{index}/", f"{name}/")
            for name, real in links.items():
                log = log.replace(f"{name}/", f"{real}/")
            return log.replace("wb_root/", "")

        includes = ["-Iwb_device/compat/nvcc", *(f"-I{name}" for name in links)]
        # After the real headers, the stand-ins supply only HIP's.
        includes += ["-Xcompiler=-iquotewb_root,-idirafterwb_device/compat/common"]
        mode = "--ptx" if self.target.is_ptx else "--cubin"
        command: list[str | Path] = [self.nvcc.executable, mode, "--keep", *self.flags, *includes]
        try:
            log = run_tool(self.purpose, [*command, "wb_unit.cu"], folder)
        except ToolFailure as failure:
            failure.output = with_real_paths(failure.output)
            raise
        return _read_outputs(self.target, folder / "wb_unit.cu", workspace), with_real_paths(log)

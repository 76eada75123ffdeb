"""Runs kernels on a real GPU with host arrays. torch moves the memory, for either vendor."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import BuildError, fail
from .flavours import Array

__all__ = ["Gpu", "find_gpu", "find_gpu_if_any"]

_DRIVER_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
_ALIGNMENT = 256


@dataclass(frozen=True)
class Gpu:
    torch: Any
    device: str  # as torch names it
    name: str
    architecture: str
    target: str | None = None  # forces a code object, as use() does

    @property
    def label(self) -> str:
        return f"the GPU, {self.architecture}"

    def empty(self, size: int) -> Any:
        """Bytes that start at an aligned address."""
        spare = self.torch.empty(size + _ALIGNMENT, dtype=self.torch.uint8, device=self.device)
        return spare[-spare.data_ptr() % _ALIGNMENT :][:size]

    def upload(self, memory: Array) -> Any:
        return self.empty(len(memory)).copy_(self.torch.from_numpy(memory))

    def contiguous(self, array: Array) -> Any:
        stored = self.upload(array.ravel().view(np.uint8))
        return stored.view(getattr(self.torch, array.dtype.name)).view(array.shape)

    def tensor(self, array: Array) -> Any:
        """A copy with the array's strides and misalignment."""
        memory, array = _with_memory(array)
        stored = self.upload(memory)
        typed = stored.view(getattr(self.torch, array.dtype.name))
        size = array.itemsize
        offset = (array.ctypes.data - memory.ctypes.data) // size if array.size else 0
        strides = [stride // size for stride in array.strides]
        return typed.as_strided(array.shape, strides, typed.storage_offset() + offset)

    def array(self, tensor: Any) -> Array:
        """A copy on the host, once the GPU has finished."""
        flat = tensor.reshape(-1).cpu().clone(memory_format=self.torch.contiguous_format)
        dtype = np.dtype(str(tensor.dtype).removeprefix("torch."))
        content = flat.view(self.torch.uint8).numpy() if flat.numel() else np.empty(0, np.uint8)
        result: Array = content.view(dtype).reshape(tuple(tensor.shape))
        return result


def _with_memory(array: Array) -> tuple[Array, Array]:
    if any(stride < 0 for stride in array.strides):  # torch has no such views
        array = array.copy()
    reach = sum(
        max(n - 1, 0) * stride for n, stride in zip(array.shape, array.strides, strict=True)
    )
    offset = array.ctypes.data % _ALIGNMENT // array.itemsize * array.itemsize
    memory = np.zeros((offset + reach + array.itemsize + 7) // 8 * 8, np.uint8)
    copy: Array = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
    copy[...] = array
    return memory, copy


def find_gpu() -> Gpu:
    """torch's current device."""
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        remedy = "Install PyTorch, in its build for CUDA or for ROCm."
        raise fail("testing on a GPU needs torch, to move the tensors", remedy=remedy) from None
    if not torch.cuda.is_available():
        remedy = "`warpbuild doctor` lists the drivers. Check that torch is built for this vendor."
        raise fail(f"torch {torch.__version__} finds no GPU", remedy=remedy)
    found = torch.cuda.get_device_properties(torch.cuda.current_device())
    architecture = found.gcnArchName if torch.version.hip else f"sm_{found.major}{found.minor}"
    return Gpu(torch, "cuda", found.name, architecture)


def find_gpu_if_any() -> Gpu | None:
    """Spares a machine with no GPU the seconds that importing torch takes."""
    if not any(Path(name).exists() for name in _DRIVER_FILES):
        return None
    try:
        return find_gpu()
    except BuildError:
        return None

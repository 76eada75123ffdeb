"""How to read and allocate the tensors of each framework. The extension asks once per type.

No framework is imported here: a tensor of one shows that it is already loaded.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

# Indexed by the C API's dtype numbers.
_DTYPE_NAMES = (
    *("", "float16", "bfloat16", "float32", "float64", "int8", "uint8", "int16", "int32"),
    *("uint32", "int64", "uint64", "bool"),
)
_DTYPE_NUMBERS = {name: number for number, name in enumerate(_DTYPE_NAMES)}
_HOST, _CUDA, _ROCM = 1, 2, 10  # DLPack's device types

# Address, device type, device, dtype, read-only, shape, strides, and the strides of one element.
_View = tuple[int, int, int, int, bool, tuple[int, ...], tuple[int, ...], int]


class _Adapter:
    """Any DLPack producer."""

    objection: Any = None
    empty_like: Any = None
    increment_version: Any = None
    layout: tuple[int, ...] | None = None

    def __init__(self, kind: type) -> None:
        self.exchange = getattr(kind, "__dlpack_c_exchange_api__", None)

    def view(self, tensor: Any) -> object:
        """A _View, or a DLPack capsule."""
        # The kernel runs on the default stream, which each vendor numbers differently here.
        stream = {_CUDA: 1, _ROCM: 0}.get(tensor.__dlpack_device__()[0])
        if stream is not None and self.exchange:
            stream = -1  # it runs on the producer's own, so nothing need wait
        try:
            return tensor.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            return tensor.__dlpack__(stream=stream)

    def stream(self, device: int) -> int:
        return 0

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int) -> object:
        if not hasattr(like, "__array_namespace__"):
            raise TypeError(f"cannot allocate a {type(like).__name__}: pass the outputs")
        namespace = like.__array_namespace__()
        kind = getattr(namespace, _DTYPE_NAMES[dtype])
        return namespace.empty(shape, dtype=kind, device=like.device)


def torch_objection(tensor: Any) -> str | None:
    """Why a kernel, which sees only memory, would give a wrong result or gradient."""
    torch = sys.modules["torch"]
    if tensor.is_neg():
        return "is a negated view, whose memory has the other sign. Pass its resolve_neg()."
    if tensor.requires_grad and torch.is_grad_enabled():
        return (
            "has requires_grad, and autograd cannot see into a kernel. Pass its detach(), or call "
            "under torch.no_grad() or in an autograd.Function."
        )
    forward = torch.autograd.forward_ad
    if forward._current_level >= 0 and forward.unpack_dual(tensor).tangent is not None:
        return "has a tangent, which a kernel would drop. Pass its detach()."
    return None


class _Torch(_Adapter):
    def __init__(self, kind: Any) -> None:
        super().__init__(kind)
        self.torch = torch = sys.modules["torch"]
        self.dtypes = [getattr(torch, name, None) for name in _DTYPE_NAMES]
        self.numbers = {dtype: number for number, dtype in enumerate(self.dtypes)}
        self.objection = torch_objection
        self.empty_like = torch.empty_like
        self.increment_version = increment = torch._C._increment_version
        try:
            increment(())
        except (TypeError, RuntimeError):  # before 2.5, it takes one tensor
            self.increment_version = lambda one: one[0].is_inference() or increment(one[0])
        if kind in (torch.Tensor, torch.nn.Parameter):  # a subclass may answer for itself
            from ._torch_layout import find_layout

            self.layout = find_layout(torch)

    def view(self, tensor: Any) -> _View:
        """For torch before 2.10, which has no exchange table."""
        if tensor.layout != self.torch.strided or not (tensor.is_cuda or tensor.is_cpu):
            raise ValueError(f"it is a {tensor.layout} tensor on {tensor.device}")
        kind = _HOST if tensor.is_cpu else _ROCM if self.torch.version.hip else _CUDA
        device, dtype = max(0, tensor.get_device()), self.numbers.get(tensor.dtype, 0)
        return tensor.data_ptr(), kind, device, dtype, False, tensor.shape, tensor.stride(), 1

    def stream(self, device: int) -> int:
        return int(self.torch._C._cuda_getCurrentRawStream(device))

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int) -> object:
        return like.new_empty(shape, dtype=self.dtypes[dtype])


@functools.cache
def _dtype_number(dtype: Any) -> int:
    return _DTYPE_NUMBERS.get(dtype.name, 0) if dtype.isnative else 0


def _array_view(array: Any, address: int, kind: int, device: int, read_only: bool) -> _View:
    dtype = _dtype_number(array.dtype)
    return address, kind, device, dtype, read_only, array.shape, array.strides, array.itemsize or 1


def _numpy_dtype(dtype: int) -> object:
    name = _DTYPE_NAMES[dtype]
    return __import__("ml_dtypes").bfloat16 if name == "bfloat16" else name


def host_empty(shape: tuple[int, ...], dtype: int) -> object:
    return __import__("numpy").empty(shape, _numpy_dtype(dtype))


class _NumPy(_Adapter):
    def view(self, tensor: Any) -> _View:
        """Not by DLPack, which NumPy refuses for bfloat16."""
        if hasattr(tensor, "mask"):
            raise TypeError("it is a masked array, and a kernel would ignore the mask")
        return _array_view(tensor, tensor.ctypes.data, _HOST, 0, not tensor.flags.writeable)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int) -> object:
        return host_empty(shape, dtype)


class _CuPy(_Adapter):
    def __init__(self, kind: type) -> None:
        super().__init__(kind)
        self.cupy = sys.modules["cupy"]
        self.device_type = _ROCM if self.cupy.cuda.runtime.is_hip else _CUDA

    def view(self, tensor: Any) -> _View:
        return _array_view(tensor, tensor.data.ptr, self.device_type, tensor.data.device_id, False)

    def stream(self, device: int) -> int:
        return int(self.cupy.cuda.get_current_stream(device).ptr)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int) -> object:
        with like.device:
            return self.cupy.empty(shape, _numpy_dtype(dtype))


def _is(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def first_line(error: object) -> str:
    """torch follows its message with a C++ backtrace."""
    return str(error).partition("\n")[0]


def is_numpy_bool(value: object) -> bool:
    return _is(value, "numpy", "bool_")


def adapter_for(tensor: object) -> _Adapter:
    kind = type(tensor)
    if _is(tensor, "torch", "Tensor"):
        return _Torch(kind)
    if _is(tensor, "numpy", "ndarray"):
        return _NumPy(kind)
    if _is(tensor, "cupy", "ndarray"):
        return _CuPy(kind)
    if hasattr(kind, "__dlpack__"):
        return _Adapter(kind)
    raise TypeError(f"it is a {kind.__name__}; expected a tensor, or anything else with __dlpack__")

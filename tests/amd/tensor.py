"""A tensor in a HIP device's memory, which a built package takes by DLPack."""

import ctypes
import math
from ctypes import c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_void_p

import ml_dtypes
import numpy as np

_ROCM = 10
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
_BFLOAT = 4
_CAPSULE_NAME = b"dltensor"
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class _ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides_offset_manager_deleter", c_void_p * 4),
    )


class _Namespace:
    """The part of the array API by which a package allocates outputs and scratch."""

    def __init__(self, hip):
        self.hip = hip

    def __getattr__(self, dtype):
        return np.dtype(dtype)

    def empty(self, shape, dtype, device):
        return Tensor(self.hip, device, shape, dtype)


class Tensor:
    def __init__(self, hip, device, shape, dtype):
        self.hip = hip
        self.device = device
        self.bytes = hip.allocate(device, math.prod(shape) * dtype.itemsize)
        self.array = self.bytes.view(dtype).reshape(shape)
        code = _BFLOAT if dtype == ml_dtypes.bfloat16 else _TYPE_CODES[dtype.kind]
        extents = (c_int64 * len(shape))(*shape)
        self.managed = _ManagedTensor(
            self.bytes.ctypes.data,
            (_ROCM, device),
            len(shape),
            code,
            8 * dtype.itemsize,
            1,
            extents,
        )

    def __dlpack_device__(self):
        return _ROCM, self.device

    def __dlpack__(self, stream):
        return _new_capsule(ctypes.addressof(self.managed), _CAPSULE_NAME, None)

    def __array_namespace__(self):
        return _Namespace(self.hip)

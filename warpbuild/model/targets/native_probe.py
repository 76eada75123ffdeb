"""Prints the processor of each visible GPU. It runs as its own process: drivers can crash."""

import ctypes
import os
from collections.abc import Iterable, Iterator

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
# Each function that fills a hipDeviceProp_t, and where it puts gcnArchName.
_HIP_PROPERTIES = {"hipGetDevicePropertiesR0600": 1160, "hipGetDeviceProperties": 396}
_HIP_PROPERTIES_CAPACITY = 4096
_HIP_NAMES = ("libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so")


def _open(variable: str, paths: Iterable[str]) -> ctypes.CDLL | None:
    for path in [os.environ[variable]] if os.environ.get(variable) else paths:
        try:
            return ctypes.CDLL(path)
        except OSError:
            continue
    return None


def _nvidia() -> Iterator[str]:
    cuda = _open("WARPBUILD_CUDA_DRIVER", ["libcuda.so.1"])
    count, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    if not cuda or cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
        return
    for ordinal in range(count.value):
        cuda.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, ordinal)
        cuda.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, ordinal)
        yield f"sm_{major.value}{minor.value}"


def _amd() -> Iterator[str]:
    roots = filter(None, (os.environ.get("ROCM_PATH"), "/opt/rocm"))
    paths = [*_HIP_NAMES, *(f"{root}/lib/{name}" for root in roots for name in _HIP_NAMES)]
    hip, count = _open("WARPBUILD_HIP_RUNTIME", paths), ctypes.c_int()
    if not hip or hip.hipGetDeviceCount(ctypes.byref(count)):
        return
    function = next(name for name in _HIP_PROPERTIES if hasattr(hip, name))
    for ordinal in range(count.value):
        properties = ctypes.create_string_buffer(_HIP_PROPERTIES_CAPACITY)
        getattr(hip, function)(properties, ordinal)
        target_id = properties.raw[_HIP_PROPERTIES[function] :].partition(b"\0")[0]
        yield target_id.decode().partition(":")[0]


if __name__ == "__main__":
    for name in (*_nvidia(), *_amd()):
        print("gpu", name)

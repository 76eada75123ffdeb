"""Machines made of stand-in drivers, and tensors that claim to be on their devices.

Python for Windows imports this too, so what needs a Linux host is imported where it is used.
"""

import ctypes
import functools
import json
import os
import shutil
import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from warpbuild.model.targets.processors import PROCESSORS

SOURCES = Path(__file__).with_name("drivers")
CUDA, ROCM = 2, 10  # DLPack's device types
FIRST_STREAM = 0x1000  # plus n: a stream of device n


@functools.cache
def driver_file(vendor, rocm=6):
    from tools import cc

    path = Path(os.environ["WARPBUILD_CACHE_DIR"], "standins", f"{vendor}{rocm}.so")
    path.parent.mkdir(parents=True, exist_ok=True)
    own = path.with_suffix(f".{os.getpid()}")
    cc("-shared", "-fPIC", f"-DROCM={rocm}", SOURCES / f"{vendor}.c", "-o", own)
    return own.replace(path)


def code_objects(out):
    """Reads the fat binaries apart from the product: {(kernel, target): its first part}."""
    records = json.loads((out / "manifest.json").read_text())["code_objects"]
    found = {}
    for path in out.glob("fatbin/*.fatbin"):
        data = path.read_bytes()
        for record in records:
            if record["kernel"] == path.stem and record["target"].startswith(("sm_", "compute_")):
                size = 16 + struct.unpack_from("<Q", data, 8)[0]
                found[path.stem, record["target"]], data = data[:size], data[size:]
    for path in out.glob("fatbin/*.hipfb"):
        plain, position = zlib.decompressobj().decompress(path.read_bytes()[24:]), 32
        for _ in range(struct.unpack_from("<Q", plain, 24)[0]):
            offset, size, length = struct.unpack_from("<QQQ", plain, position)
            name = plain[position + 24 : position + 24 + length].decode()
            position += 24 + length
            if size:
                found[path.stem, name.partition("--")[2]] = plain[offset : offset + size]
    return found


class Driver:
    def __init__(self, path, targets_by_checksum):
        self.path = path
        self.c = ctypes.CDLL(str(path))
        self.c.standin_take_records.restype = ctypes.c_char_p
        self.targets = targets_by_checksum

    def add_device(self, architecture, warp_size=None, shared_bytes=None):
        known = PROCESSORS.get(architecture.partition(":")[0], PROCESSORS["sm_90"])
        sizes = warp_size or known.warp_size, shared_bytes or known.max_shared_bytes
        self.c.standin_add_device(architecture.encode(), *sizes)

    def refuse(self, target, error):
        """None stands for every target."""
        checksums = [checksum for checksum, name in self.targets.items() if name == target]
        for checksum in checksums if target else [0]:
            self.c.standin_refuse(ctypes.c_uint32(checksum), error)

    def set(self, name, value):
        ctypes.c_int.in_dll(self.c, f"standin_{name}").value = value

    def record_parameters(self, *sizes):
        (ctypes.c_char * 64).in_dll(self.c, "standin_parameter_sizes").value = bytes(sizes)

    def take(self, *events):
        """What has been asked since the last call; by default, everything."""
        records = [json.loads(line) for line in self.c.standin_take_records().splitlines()]
        return [
            SimpleNamespace(**record, target=self.targets.get(record.get("code")))
            for record in records
            if not events or record["event"] in events
        ]


class Machine:
    """Copies of the drivers and of a built package, so that each starts with no state."""

    def __init__(self, out, folder, monkeypatch, devices, rocm=6):
        self.out, self.folder, self.copies = out, folder, 0
        targets = {zlib.crc32(code): target for (_, target), code in code_objects(out).items()}
        self.cuda = Driver(shutil.copy(driver_file("cuda"), folder / "cuda.so"), targets)
        self.hip = Driver(shutil.copy(driver_file("hip", rocm), folder / "hip.so"), targets)
        monkeypatch.setenv("WARPBUILD_CUDA_DRIVER", str(self.cuda.path))
        monkeypatch.setenv("WARPBUILD_HIP_RUNTIME", str(self.hip.path))
        for device in devices:
            (self.cuda if device.startswith("sm_") else self.hip).add_device(device)
        self.lib = self.another_library()

    def another_library(self):
        from projects import load

        self.copies += 1
        copy = self.folder / f"copy{self.copies}"
        shutil.copytree(self.out / "python", copy / "python")
        return load(copy)


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DeviceArray:
    """A DLPack producer: a NumPy array, under another device's name."""

    def __init__(self, array, kind, ordinal=0):
        self.array, self.device = array, (kind, ordinal)

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream, max_version):
        assert stream == (-1 if type(self) is StreamArray else {CUDA: 1, ROCM: 0}[self.device[0]])
        capsule = self.array.__dlpack__(max_version=max_version)
        device = _capsule_pointer(capsule, b"dltensor_versioned") + 40
        (ctypes.c_int32 * 2).from_address(device)[:] = self.device
        return capsule

    def __array_namespace__(self):
        def empty(shape, dtype, device):
            return type(self)(np.empty(shape, dtype), *device)

        return SimpleNamespace(empty=empty, float32=np.float32, uint8=np.uint8)


_STREAM_FUNCTION = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ctypes.c_void_p)


@_STREAM_FUNCTION
def _current_stream(kind, ordinal, result):
    ctypes.c_void_p.from_address(result).value = FIRST_STREAM + ordinal
    return 0


_TABLE = (ctypes.c_uint64 * 7)(1 | 3 << 32, 0, 0, 0, 0, 0, 0)
_TABLE[6] = ctypes.cast(_current_stream, ctypes.c_void_p).value
_TABLE_NAME = b"dlpack_exchange_api"
_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


class StreamArray(DeviceArray):
    """One with an exchange table, whose current stream is not the default."""

    __dlpack_c_exchange_api__ = _new_capsule(ctypes.addressof(_TABLE), _TABLE_NAME, None)


def ones(shape, kind, ordinal=0, cls=DeviceArray, dtype=np.float32):
    return cls(np.ones(shape, dtype), kind, ordinal)

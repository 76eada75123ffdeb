"""Packs NVIDIA code objects with nvFatbin."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Mapping, Sequence

from ...base.errors import fail
from ..vendor import Container, Places
from .libraries import find_cuda

__all__ = ["Fatbin"]


class Fatbin(Container):
    suffix = "fatbin"
    section = ".nv_fatbin"

    def settings(self, least_drivers: Sequence[str]) -> list[str]:
        # `size` is zstd, which drivers before 550 cannot read.
        is_for_old_drivers = any(driver.startswith("CUDA 12") for driver in least_drivers)
        return ["speed" if is_for_old_drivers else "size", find_cuda().fatbin.version]

    def pack(self, codes: Mapping[str, bytes], settings: Sequence[str]) -> tuple[bytes, Places]:
        """NVIDIA's tools read the pieces as one fat binary, and a driver can be given just one."""
        pieces = [_pack_one(name, code, mode=settings[0]) for name, code in codes.items()]
        sizes = [len(piece) for piece in pieces]
        offsets = itertools.accumulate(sizes, initial=0)
        return b"".join(pieces), list(zip(offsets, sizes, strict=False))


def _pack_one(target: str, code: bytes, mode: str) -> bytes:
    library = ctypes.CDLL(str(find_cuda().fatbin.path))
    library.nvFatbinGetErrorString.restype = ctypes.c_char_p

    def call(name: str, *arguments: object) -> None:
        if status := getattr(library, name)(*arguments):
            reason = library.nvFatbinGetErrorString(status).decode()
            raise fail(f"cannot pack the code for {target}: {name}: {reason}")

    form, _, architecture = target.partition("_")
    handle, size = ctypes.c_void_p(), ctypes.c_size_t()
    options = (ctypes.c_char_p * 2)(b"-compress-all", f"-compress-mode={mode}".encode())
    call("nvFatbinCreate", ctypes.byref(handle), options, ctypes.c_size_t(len(options)))
    try:
        entry = (handle, code, ctypes.c_size_t(len(code)), architecture.encode(), b"")
        if form == "compute":
            call("nvFatbinAddPTX", *entry, b"")
        else:
            call("nvFatbinAddCubin", *entry)
        call("nvFatbinSize", handle, ctypes.byref(size))
        packed = ctypes.create_string_buffer(size.value)
        call("nvFatbinGet", handle, packed)
        return packed.raw
    finally:
        library.nvFatbinDestroy(ctypes.byref(handle))

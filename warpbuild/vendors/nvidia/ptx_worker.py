"""Exits with 0 if nvJitLink can assemble a file of PTX: ptx_worker.py LIBRARY FILE PROCESSOR"""

import ctypes
import sys
from pathlib import Path

_INPUT_PTX = 2  # nvJitLinkInputType


def main(library: str, file: str, processor: str) -> int:
    linker, handle = ctypes.CDLL(library), ctypes.c_void_p()
    options = (ctypes.c_char_p * 3)(f"-arch={processor}".encode(), b"-O0", b"-no-cache")
    ptx = Path(file).read_bytes()
    status: int = linker.nvJitLinkCreate(ctypes.byref(handle), len(options), options)
    return status or linker.nvJitLinkAddData(
        handle, _INPUT_PTX, ptx, ctypes.c_size_t(len(ptx)), b""
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

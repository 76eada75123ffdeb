"""A command line for NVRTC: nvrtc_worker.py LIBRARY SOURCE [OPTION...]

It runs as its own process, so that units compile in parallel and a crash costs only one of them.
"""

import ctypes
import os
import sys
from pathlib import Path


def main(library: Path, source: Path, options: list[str]) -> int:
    # NVRTC opens its built-ins by name alone, and pip's folder is on no search path.
    for builtins in library.parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    nvrtc = ctypes.CDLL(str(library))
    nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
    program = ctypes.c_void_p()

    def result(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.raw

    text, name = source.read_bytes(), source.name.encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, name, 0, None, None)
    words = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
    status = nvrtc.nvrtcCompileProgram(program, len(options), words)
    sys.stdout.buffer.write(result("ProgramLog").rstrip(b"\0") + b"\n")
    if status:
        sys.stdout.buffer.write(nvrtc.nvrtcGetErrorString(status) + b"\n")
        return 1
    source.with_suffix(".cubin").write_bytes(result("CUBIN"))
    source.with_suffix(".ptx").write_bytes(result("PTX"))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))

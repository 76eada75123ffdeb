"""A command line for NVRTC: nvrtc_worker.py LIBRARY SOURCE [OPTION...]

It runs as its own process, so that units compile in parallel and a crash costs only one of them.
It starts for each unit, so it does without pathlib, whose import doubles that cost.
"""

# ruff: noqa: PTH119, PTH120, PTH122, PTH123

import ctypes
import os
import sys


def main(library: str, source: str, options: list[str]) -> int:
    # NVRTC opens its built-ins by name alone, and pip's folder is on no search path.
    for entry in os.scandir(os.path.dirname(library)):
        if entry.name.startswith("libnvrtc-builtins.so."):
            ctypes.CDLL(entry.path)
    nvrtc = ctypes.CDLL(library)
    nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
    program = ctypes.c_void_p()

    def result(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.raw

    with open(source, "rb") as file:
        text, name = file.read(), os.path.basename(source).encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, name, 0, None, None)
    words = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
    status = nvrtc.nvrtcCompileProgram(program, len(options), words)
    sys.stdout.buffer.write(result("ProgramLog").rstrip(b"\0") + b"\n")
    if status:
        sys.stdout.buffer.write(nvrtc.nvrtcGetErrorString(status) + b"\n")
        return 1
    for kind in ("CUBIN", "PTX"):
        with open(f"{os.path.splitext(source)[0]}.{kind.lower()}", "wb") as output:
            output.write(result(kind))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2], sys.argv[3:]))

"""Prints the drivers and devices that the built probe finds: report.py PYTHON_FOLDER"""

import importlib
import sys


def main(folder: str) -> None:
    sys.path.insert(0, folder)
    probe = importlib.import_module("warpbuild_probe")
    for number, vendor in enumerate(("NVIDIA", "AMD"), 1):
        try:
            count, driver = probe._native._open_driver(number)
        except probe.DeviceError as error:
            print(f"{vendor}: {error}", flush=True)
            continue
        print(f"{vendor}: {driver}, with {count} device(s)", flush=True)
        for index in range(count):
            device = probe.Device(*probe._native._describe_device(number, index))
            print(
                f"  {index}: {device.name}, {device.architecture}, warp size {device.warp_size}, "
                f"{device.multiprocessors} multiprocessors",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1])

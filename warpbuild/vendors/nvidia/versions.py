"""Which versions of CUDA know each processor."""

from __future__ import annotations

from ...model.targets import Target

__all__ = ["first_cuda", "remedy_for_target"]

# The exceptions: other processors are known to CUDA 12.0, the oldest that warpbuild can use.
_FIRST_CUDA = {
    **dict.fromkeys((100, 101, 120), (12, 8)),
    **dict.fromkeys((103, 121), (12, 9)),
    **dict.fromkeys((88, 110), (13, 0)),
    107: (13, 4),
}
_DROPPED_BY_CUDA_13 = (50, 52, 53, 60, 61, 62, 70, 72, 101)


def first_cuda(target: Target) -> tuple[int, int]:
    of_the_form = (12, 9 if target.suffix == "f" else 0)
    return max(_FIRST_CUDA.get(target.processor.capability, (12, 0)), of_the_form)


def remedy_for_target(target: Target) -> str:
    first = "{}.{}".format(*first_cuda(target))
    needed, choose = f"{first} or later", "Choose such a compiler under `toolchain`"
    if target.processor.capability in _DROPPED_BY_CUDA_13:
        needed = first if first == "12.9" else f"{first} to 12.9"
        choose = "Set `toolchain: {nvidia: nvrtc12}`"
    return (
        f"The installed compiler does not know this target: {target.name} needs CUDA {needed}.\n"
        f"{choose}, or remove the target."
    )

"""Runs warpkernels for a test whose tensors are all on the CPU, on a simulator or on a GPU."""

import contextlib
import json
import os

import torch

GPU_BUILD = os.environ.get("WARPKERNELS_BUILD")
SIMULATED_MULTIPROCESSORS = 4


class Machine:
    """`machine.rope(x, freqs)` calls that kernel. Memory that it allocates starts as NaN."""

    def __init__(self, library, out):
        self.library = library
        self.manifest = json.loads((out / "manifest.json").read_text())
        self.device = "cuda" if GPU_BUILD else "cpu"
        self.multiprocessors = (
            library.devices()[0].multiprocessors if GPU_BUILD else SIMULATED_MULTIPROCESSORS
        )
        self._plans = None

    def __getattr__(self, kernel):
        return lambda *args, **named: self.call(kernel, *args, **named)

    def call(self, kernel, *args, **named):
        with self._on_device(args, named) as (args, named), _poisoned_allocations():
            if self._plans is not None:
                self._plans.append((kernel, self.library.plan(kernel, *args, **named)))
            result = getattr(self.library, kernel)(*args, **named)
        if isinstance(result, tuple):
            return tuple(None if tensor is None else tensor.cpu() for tensor in result)
        return None if result is None else result.cpu()

    def plan(self, kernel, *args, **named):
        with self._on_device(args, named) as (args, named):
            return self.library.plan(kernel, *args, **named)

    @contextlib.contextmanager
    def reaching_every_variant(self, *kernels):
        """Fails unless the calls inside run each untuned variant and step of these kernels."""
        self._plans = []
        with self.library.use(variant=""):
            yield
        plans, self._plans = self._plans, None
        reached = {
            (kernel, plan.variant, launch.step or None)
            for kernel, plan in plans
            for launch in plan.launches
        }
        built = {
            (code["kernel"], function["variant"], function["step"] or None)
            for code in self.manifest["code_objects"]
            if code["kernel"] in kernels and code["target"] == plans[0][1].target
            for function in code["functions"]
            if function["can_run"] and not function["is_tuned"]
        }
        assert {kernel for kernel, _, _ in built} == set(kernels)
        assert not built - reached, f"never ran {sorted(built - reached, key=str)}"

    @contextlib.contextmanager
    def _on_device(self, args, named):
        """Moves whole storages, which keeps strides, misalignment and aliasing."""
        storages = {}

        def move(value):
            if isinstance(value, list):
                return list(map(move, value))
            if not isinstance(value, torch.Tensor) or value.device.type == self.device:
                return value
            host = value.untyped_storage()
            if host.data_ptr() not in storages:
                storages[host.data_ptr()] = host, host.cuda()
            place = value.storage_offset(), value.shape, value.stride()
            return value.new_empty(0, device=self.device).set_(storages[host.data_ptr()][1], *place)

        yield [move(arg) for arg in args], {name: move(arg) for name, arg in named.items()}
        for host, moved in storages.values():
            host.copy_(moved)


@contextlib.contextmanager
def _poisoned_allocations():
    # In this mode torch.empty fills with NaN, or the largest integer. The public switch would
    # also import the compiler, which takes seconds.
    torch._C._set_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(False)

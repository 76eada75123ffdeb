"""Runs one launch: sets its waves up as the hardware would, and schedules them."""

import collections
import ctypes
import math
from dataclasses import dataclass

import numpy as np

from .errors import Fault, Unsupported
from .memory import Memory
from .program import Stop
from .waves import WORD, Registers, Waves, uniform

_MOST_STEPS = 5_000_000
_TIME_SLICE = 2000  # steps, after which waves that spin on another block let it run
# What a descriptor's first property bits put in the first scalar registers, and in how many.
_USER_REGISTERS = {"scratch": 4, "packet": 2, "queue": 2, "arguments": 2, "id": 2, "flat": 2}


@dataclass(frozen=True)
class Launch:
    grid: tuple[int, int, int]  # in blocks
    block: tuple[int, int, int]
    shared_bytes: int  # static and dynamic
    pointers: dict[str, int]  # to the "packet" and the "arguments"
    regions: list[tuple[int, int]]  # the address and size of everything that it may touch


def _coordinates(index, shape):
    return [index % shape[0], index // shape[0] % shape[1], index // (shape[0] * shape[1])]


def _user_registers(kernel, pointers):
    registers, number = {}, 0
    for bit, (name, count) in enumerate(_USER_REGISTERS.items()):
        if kernel.properties >> bit & 1:
            if name in pointers:
                registers[f"s{number}"] = uniform(pointers[name] & WORD)
                registers[f"s{number + 1}"] = uniform(pointers[name] >> 32)
            number += count
    # From gfx942 on, the first words of the arguments may follow.
    first, count = divmod(kernel.preloaded_arguments, 128)
    words = (ctypes.c_uint32 * count).from_address(pointers["arguments"] + 4 * first)
    return registers | {f"s{n}": uniform(word) for n, word in enumerate(words, number)}


def _id_registers(kernel, generation, block_id, thread_id):
    if generation >= 12:
        registers = {"ttmp9": block_id[0], "ttmp7": block_id[1] | block_id[2] << 16}
    else:
        numbered = enumerate(kernel.block_id_axes, kernel.user_register_count)
        registers = {f"s{number}": block_id[axis] for number, axis in numbered}
    if generation == 10:
        return registers | {f"v{axis}": thread_id[axis] for axis in kernel.thread_id_axes}
    return registers | {"v0": sum(thread_id[axis] << 10 * axis for axis in kernel.thread_id_axes)}


class Machine:
    """Every block is resident at once. Registers and shared memory start as NaNs."""

    def __init__(self, program, kernel, launch):
        if not kernel.has_ieee_floats:
            raise Unsupported("another float mode")
        self.program = program
        self.lanes = np.arange(kernel.wave_size, dtype=np.uint64)
        self.shared_bytes = launch.shared_bytes
        self.shared = np.full((math.prod(launch.grid), self.shared_bytes // 16 + 1, 16), 255, "u1")
        self.private_bytes = kernel.private_bytes
        lanes = len(self.shared) * (math.prod(launch.block) + kernel.wave_size)
        self.private = np.full((lanes, self.private_bytes + 1), 255, "u1")
        own = [(a.ctypes.data, a.nbytes) for a in (self.shared, self.private, program.code.image)]
        self.memory = Memory([*launch.regions, *own])
        self.ready = collections.deque(self._start_waves(kernel, launch))
        self.steps_left = _MOST_STEPS

    def _start_waves(self, kernel, launch):
        threads = math.prod(launch.block)
        per_block = -(-threads // kernel.wave_size)
        numbers = np.arange(len(self.shared) * per_block, dtype=np.uint64)[:, None]
        block, wave = np.divmod(numbers, per_block)
        thread = wave * kernel.wave_size + self.lanes
        ids = _coordinates(block, launch.grid), _coordinates(thread, launch.block)

        registers = Registers(_user_registers(kernel, launch.pointers))
        registers |= _id_registers(kernel, self.program.code.generation, *ids)
        registers["shared_memory"] = self.shared.ctypes.data + block * self.shared.strides[0]
        lane = numbers * kernel.wave_size + self.lanes
        registers["private_memory"] = self.private.ctypes.data + lane * self.private.strides[0]
        waves = Waves(self, kernel.entry, registers, thread < threads)
        mask = waves.to_mask(True)
        registers |= {"exec_lo": mask & WORD, "exec_hi": mask >> 32}
        # Odd waves wait until the even ones stop, so that a missing barrier shows.
        return [waves, waves.split_off(wave[:, 0] % 2 == 1)] if per_block > 1 else [waves]

    @np.errstate(all="ignore")
    def run(self):
        at_barrier = []
        while self.ready:
            waves = self.ready.popleft()
            stop = self._advance(waves)
            if stop is not Stop.END:
                (at_barrier if stop is Stop.BARRIER else self.ready).append(waves)
            if stop is Stop.SLEEP or not self.ready:
                at_barrier = list(self._release(at_barrier))

    def _release(self, at_barrier):
        """Readies the blocks that have no wave still running, and yields the other waves."""
        running = [block for waves in self.ready for block in waves.blocks]
        for waves in at_barrier:
            held = np.isin(waves.blocks, running)
            if held.all():
                yield waves
                continue
            if held.any():
                yield waves.split_off(held)
            self.ready.append(waves)

    def _advance(self, waves):
        program, stop = self.program, None
        try:
            while stop is None:
                address = waves.address
                self.steps_left -= 1
                if self.steps_left < 0:
                    raise Fault("the kernel does not end")
                step, waves.address = program[address]
                stop = step(waves) or (None if self.steps_left % _TIME_SLICE else Stop.SLEEP)
        except (Fault, Unsupported) as error:
            raise type(error)(f"{error}: `{program.code.lines[address][0]}`") from None
        return stop

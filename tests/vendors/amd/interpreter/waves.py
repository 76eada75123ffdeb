"""The registers of several waves, and the operands that read and write them.

Waves at the same instruction execute it together. A register is an array of [wave, lane] that is
never changed in place; an axis along which it is uniform may have length 1. Values are widened:
unsigned types to uint64, signed ones to int64, and floats to float64.
"""

import re
from typing import NamedTuple

import numpy as np

from .errors import Unsupported

WORD = 0xFFFFFFFF
SHARED_APERTURE = 0xFFFF << 48  # flat addresses from here on are in shared memory
_NAMED_CONSTANTS = {"null": 0, "off": 0, "src_shared_base": SHARED_APERTURE}


def uniform(value):
    return np.full((1, 1), value % 2**64, np.uint64)


UNDEFINED = uniform(0xFFFFFEED)  # a NaN in every float format


class Registers(dict):
    def __missing__(self, name):
        return UNDEFINED


class Waves:
    def __init__(self, machine, address, registers, active):
        self.machine = machine
        self.address = address
        self.registers = registers
        self.set_active(active)

    def set_active(self, active):
        self.active = active
        self.all_active = bool(active.all())

    def split_off(self, chosen):
        """Moves the chosen waves to a new group, which is returned."""

        def part(rows):
            values = self.registers.items()
            return Registers({name: v if len(v) == 1 else v[rows] for name, v in values})

        other = Waves(self.machine, self.address, part(chosen), self.active[chosen])
        self.registers = part(~chosen)
        self.set_active(self.active[~chosen])
        return other

    @property
    def blocks(self):
        """For each wave, a number that only its block has."""
        return self.each_lane(self.registers["shared_memory"])[:, 0]

    def each_lane(self, value):
        return np.broadcast_to(value, self.active.shape)

    def to_mask(self, flags):
        """A bit for each active lane whose flag is set."""
        packed = np.packbits(flags & self.active, axis=1, bitorder="little")
        return np.ascontiguousarray(packed).view(f"u{packed.shape[1]}").astype(np.uint64)

    def from_mask(self, mask):
        return mask >> self.machine.lanes & 1

    def write(self, name, word):
        if is_vector(name) and not self.all_active:
            word = np.where(self.active, word, self.registers[name])
        self.registers[name] = word
        if name.startswith("exec"):
            mask = self.registers["exec_lo"] | self.registers["exec_hi"] << 32
            self.set_active(self.each_lane(self.from_mask(mask) != 0))


def is_vector(name):
    return name[0] in "va" and name[1].isdigit()


def register_names(token):
    """Empty if the token is not a register."""
    if token in ("vcc", "exec"):
        return [f"{token}_lo", f"{token}_hi"]
    if span := re.fullmatch(r"([sva]|ttmp)\[(\d+):(\d+)\]", token):
        return [f"{span[1]}{number}" for number in range(int(span[2]), int(span[3]) + 1)]
    single = re.fullmatch(r"((?:[sva]|ttmp)\d+|(?:vcc|exec)_(?:lo|hi)|m0|scc)(?:\.[lh])?", token)
    return [single[1]] if single else []


class Field(NamedTuple):
    """Some of a register's bits."""

    offset: int
    width: int


HALVES = Field(0, 16), Field(16, 16)


def bits_of(kind):
    return int(kind[1:])


def sign_extend(value, bits):
    return (value << 64 - bits).view(np.int64) >> 64 - bits


def decode(raw, kind):
    bits = bits_of(kind)
    if kind[0] == "f":
        return raw.astype(f"u{bits // 8}").view(f"f{bits // 8}").astype(np.float64)
    return sign_extend(raw, bits) if kind[0] == "i" else raw & 2**bits - 1


def encode(value, kind):
    bits = bits_of(kind)
    if kind[0] == "f":
        return value.astype(f"f{bits // 8}").view(f"u{bits // 8}").astype(np.uint64)
    assert value.dtype.kind != "f", "an operation mixed signed and unsigned values"
    return value.astype(np.uint64) & 2**bits - 1


def _constant(token, kind):
    token = token.removeprefix("lit(").removesuffix(")")
    if token in _NAMED_CONSTANTS:
        return uniform(_NAMED_CONSTANTS[token])
    if re.fullmatch(r"-?\d+\.\d+", token):
        return encode(np.full((1, 1), float(token)), f"f{max(16, min(64, bits_of(kind)))}")
    if not re.fullmatch(r"-?(\d+|0x[0-9a-f]+)", token):
        raise Unsupported(f"unknown operand {token}")
    value = int(token, 0)
    # A literal has 32 bits, which are the high ones of a double.
    if token.startswith("0x") and value <= WORD and kind in ("f64", "i64"):
        value = value << 32 if kind == "f64" else (value ^ 2**31) - 2**31
    return uniform(value)


def _raw_source(token, kind):
    match register_names(token):
        case [name]:
            return lambda waves: waves.registers[name]
        case [low, high]:
            return lambda waves: waves.registers[low] | waves.registers[high] << 32
    value = _constant(token, kind)
    return lambda waves: value


def source(token, kind, field=None, negate=False):
    """A function of the waves that gives the operand's value."""
    if wrapped := re.fullmatch(r"-([a-z|].*)|neg\((.*)\)", token):
        token, negate = wrapped[1] or wrapped[2], not negate
    absolute, extend = token.startswith("|"), token.startswith("sext(")
    token = token[5:-1] if extend else token.strip("|")
    field = HALVES[1] if token.endswith(".h") else field
    read_raw, sign = _raw_source(token, kind), 1 << bits_of(kind) - 1
    if kind in ("b32", "u32") and register_names(token) and not (field or negate or absolute):
        return read_raw

    def read(waves):
        raw = read_raw(waves)
        if field:
            raw = raw >> field.offset & 2**field.width - 1
            if extend:
                raw = sign_extend(raw, field.width).view(np.uint64)
        if absolute:
            raw = raw & sign - 1
        return decode(raw ^ sign if negate else raw, kind)

    return read


def destination(token, field=None, keep_rest=True):
    """A function of the waves and the encoded value."""
    names = register_names(token)
    if not names and token != "null":
        raise Unsupported(f"unknown destination {token}")

    def write(waves, raw):
        if field:
            ones = 2**field.width - 1
            raw = (raw & ones) << field.offset
            if keep_rest:
                raw = raw | waves.registers[names[0]] & (WORD ^ ones << field.offset)
        for name in names:
            waves.write(name, raw & WORD)
            raw = raw >> 32

    return write

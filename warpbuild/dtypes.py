"""The element types of tensors and scalars."""

from __future__ import annotations

from dataclasses import dataclass

__all__ = ["DTYPES", "DType"]


@dataclass(frozen=True)
class DType:
    name: str
    size: int
    host_type: str  # what a scalar of this type is in the C API
    python_type: str

    def __str__(self) -> str:
        return self.name

    @property
    def device_type(self) -> str:
        return "bool" if self.name == "bool" else f"wb::{self.name}"

    @property
    def is_float(self) -> bool:
        return self.python_type == "float"

    @property
    def limits(self) -> tuple[int, int]:
        """The least and greatest value of an integer type."""
        bits = 8 * self.size
        if self.name.startswith("i"):
            return -(1 << bits - 1), (1 << bits - 1) - 1
        return 0, (1 << bits) - 1


# The order gives the numbers of the C API's enum, from 1. Only append.
DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("f16", 2, "float", "float"),
        DType("bf16", 2, "float", "float"),
        DType("f32", 4, "float", "float"),
        DType("f64", 8, "double", "float"),
        DType("i8", 1, "int8_t", "int"),
        DType("u8", 1, "uint8_t", "int"),
        DType("i16", 2, "int16_t", "int"),
        DType("i32", 4, "int32_t", "int"),
        DType("u32", 4, "uint32_t", "int"),
        DType("i64", 8, "int64_t", "int"),
        DType("u64", 8, "uint64_t", "int"),
        DType("bool", 1, "bool", "bool"),
    )
}

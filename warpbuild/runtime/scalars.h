/* Reads a scalar from a kernel's struct of arguments. */
#pragma once

#include "tables.h"

WB_FOLDED int64_t wb_read_integer(const void *args, int offset, wb_dtype dtype) {
  const bool is_signed = wb_is_signed(dtype);
  const int64_t size = wb_sizeof(dtype);
  if (size == 8) return WB_FIELD(const int64_t, args, offset);
  const uint64_t bits = size == 4   ? WB_FIELD(const uint32_t, args, offset)
                        : size == 2 ? WB_FIELD(const uint16_t, args, offset)
                                    : WB_FIELD(const uint8_t, args, offset);
  const int spare = 64 - 8 * (int)size;
  return is_signed ? (int64_t)(bits << spare) >> spare : (int64_t)bits;
}

/* A caller passes a float of any smaller dtype as a `float`. */
static inline double wb_read_float(const void *args, int offset, wb_dtype dtype) {
  return wb_sizeof(dtype) == sizeof(double) ? WB_FIELD(const double, args, offset)
                                            : WB_FIELD(const float, args, offset);
}

/* Deflate (RFC 1951), decoded here so that a library needs no libz on its users' machines. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Decodes raw blocks until `output` is full. False if they are damaged, or end before that. */
bool wb_inflate(const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size);

#include "inflate.h"

#include <string.h>

enum { LONGEST_CODE = 15, QUICK_BITS = 9, END_OF_BLOCK = 256, LITERALS = 288, DISTANCES = 32 };

typedef struct {
  const uint8_t *next, *end;
  uint64_t bits;
  int count; /* of valid bits; below 0 once more were taken than the input has */
  uint8_t *output;
  size_t written, capacity;
} stream;

/* A canonical Huffman code. Short codes are looked up; long ones are found length by length. */
typedef struct {
  uint16_t quick[1 << QUICK_BITS]; /* symbol << 4 | length, or 0 */
  uint32_t first_code[LONGEST_CODE + 1], count[LONGEST_CODE + 1], first_index[LONGEST_CODE + 1];
  uint16_t sorted[LITERALS];
} code;

static uint32_t peek(stream *s, int count) {
  for (; s->count <= 56 && s->next < s->end; s->count += 8)
    s->bits |= (uint64_t)*s->next++ << s->count;
  return s->bits & ((1u << count) - 1);
}

static uint32_t take(stream *s, int count) {
  const uint32_t value = peek(s, count);
  s->bits >>= count;
  s->count -= count;
  return value;
}

static uint32_t reverse(uint32_t value, int length) {
  uint32_t reversed = 0;
  for (; length > 0; length--, value >>= 1) reversed = reversed << 1 | (value & 1);
  return reversed;
}

static bool build(code *c, const uint8_t *lengths, int symbols) {
  memset(c, 0, sizeof *c);
  uint32_t next_code = 0, index = 0;
  for (int length = 1; length <= LONGEST_CODE; length++, next_code <<= 1) {
    c->first_code[length] = next_code;
    c->first_index[length] = index;
    for (int symbol = 0; symbol < symbols; symbol++) {
      if (lengths[symbol] != length) continue;
      if (next_code >> length) return false;
      if (length <= QUICK_BITS)
        for (uint32_t i = reverse(next_code, length); i < 1 << QUICK_BITS; i += 1u << length)
          c->quick[i] = (uint16_t)(symbol << 4 | length);
      c->sorted[index++] = (uint16_t)symbol;
      c->count[length]++;
      next_code++;
    }
  }
  return true;
}

/* -1 for bits that are no code. */
static int decode(stream *s, const code *c) {
  const uint32_t bits = peek(s, LONGEST_CODE), quick = c->quick[bits & ((1 << QUICK_BITS) - 1)];
  if (quick) {
    take(s, quick & 15);
    return (int)(quick >> 4);
  }
  const uint32_t reversed = reverse(bits, LONGEST_CODE);
  for (int length = QUICK_BITS + 1; length <= LONGEST_CODE; length++) {
    const uint32_t rank = (reversed >> (LONGEST_CODE - length)) - c->first_code[length];
    if (rank < c->count[length]) {
      take(s, length);
      return c->sorted[c->first_index[length] + rank];
    }
  }
  return -1;
}

/* Lengths and distances are tiny floats: `mantissa` bits in the symbol, the rest in the stream. */
static size_t take_number(stream *s, int symbol, int mantissa) {
  const int extra = (symbol >> mantissa) - 1, leading_one = 1 << mantissa;
  if (extra <= 0) return (size_t)symbol;
  return ((size_t)(leading_one | (symbol & (leading_one - 1))) << extra) + take(s, extra);
}

static bool expand(stream *s, const code *literals, const code *distances) {
  while (s->written < s->capacity && s->count >= 0) {
    const int symbol = decode(s, literals);
    if (symbol < 0 || symbol > 285) return false;
    if (symbol == END_OF_BLOCK) break;
    if (symbol < END_OF_BLOCK) {
      s->output[s->written++] = (uint8_t)symbol;
      continue;
    }
    size_t length = symbol == 285 ? 258 : 3 + take_number(s, symbol - 257, 2);
    const int distance_symbol = decode(s, distances);
    if (distance_symbol < 0 || distance_symbol > 29) return false;
    const size_t distance = 1 + take_number(s, distance_symbol, 1);
    if (distance > s->written) return false;
    if (length > s->capacity - s->written) length = s->capacity - s->written;
    uint8_t *to = s->output + s->written;
    for (size_t i = 0; i < length; i++) to[i] = *(to + i - distance);
    s->written += length;
  }
  return true;
}

static bool stored_block(stream *s) {
  take(s, s->count & 7);
  uint32_t length = take(s, 16);
  if ((length ^ take(s, 16)) != 0xffff) return false;
  for (; length > 0 && s->written < s->capacity; length--)
    s->output[s->written++] = (uint8_t)take(s, 8);
  return true;
}

static bool read_lengths(stream *s, uint8_t *lengths, int count) {
  static const uint8_t order[19] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
  uint8_t own_lengths[19] = {0};
  const uint32_t stated = take(s, 4) + 4;
  for (uint32_t i = 0; i < stated; i++) own_lengths[order[i]] = (uint8_t)take(s, 3);
  code own;
  if (!build(&own, own_lengths, 19)) return false;
  for (int i = 0; i < count;) {
    const int symbol = decode(s, &own);
    if (symbol < 0 || (symbol == 16 && i == 0)) return false;
    const int value = symbol < 16 ? symbol : symbol == 16 ? lengths[i - 1] : 0;
    const int repeat = symbol < 16    ? 1
                       : symbol == 16 ? 3 + (int)take(s, 2)
                       : symbol == 17 ? 3 + (int)take(s, 3)
                                      : 11 + (int)take(s, 7);
    if (repeat > count - i) return false;
    memset(lengths + i, value, (size_t)repeat);
    i += repeat;
  }
  return true;
}

static bool coded_block(stream *s, bool fixed) {
  uint8_t lengths[LITERALS + DISTANCES];
  const int literal_count = fixed ? LITERALS : 257 + (int)take(s, 5);
  const int distance_count = fixed ? DISTANCES : 1 + (int)take(s, 5);
  if (fixed)
    for (int i = 0; i < LITERALS + DISTANCES; i++)
      lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < LITERALS ? 8 : 5;
  else if (!read_lengths(s, lengths, literal_count + distance_count))
    return false;
  code literals, distances;
  return build(&literals, lengths, literal_count) &&
         build(&distances, lengths + literal_count, distance_count) &&
         expand(s, &literals, &distances);
}

bool wb_inflate(const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size) {
  stream s = {.next = input, .end = input + input_size, .output = output, .capacity = output_size};
  for (bool last = false; !last && s.written < s.capacity;) {
    last = take(&s, 1);
    const uint32_t type = take(&s, 2);
    const bool read = type == 0 ? stored_block(&s) : type < 3 && coded_block(&s, type == 1);
    if (!read || s.count < 0) return false;
  }
  return s.written == s.capacity;
}

#include "checks.h"

#include <string.h>

bool wb_has_words(const char *label, const char *words) {
  while (*(words += strspn(words, " ,"))) {
    const size_t length = strcspn(words, " ,");
    const char *at = label;
    while (*at && (strcspn(at, " ") != length || strncmp(at, words, length))) {
      at += strcspn(at, " ");
      at += *at == ' ';
    }
    if (!*at) return false;
    words += length;
  }
  return true;
}

/* From a tensor's lowest element to its highest. A sparse view has gaps, which another may fill. */
typedef struct {
  uintptr_t low, high;
  bool dense;
} reach;

static reach reach_of(const wb_kernel *kernel, int index, const void *args, const wb_call *call) {
  const wb_tensor *tensor = &kernel->tensors[index];
  const uintptr_t start = wb_address_of(tensor, args), size = wb_sizeof(call->shapes[index].dtype);
  if (!tensor->strided) return (reach){start, start + call->bytes[index] - 1, true};
  reach found = {start, start + size - 1, false};
  for (int d = 0; d < tensor->rank; d++) {
    const int64_t stride = (&WB_FIELD(const int64_t, args, tensor->stride_offset))[d];
    const uintptr_t distance = (uintptr_t)stride * (call->shapes[index].extents[d] - 1) * size;
    *(stride < 0 ? &found.low : &found.high) += distance;
  }
  found.dense = found.high - found.low < (uintptr_t)call->bytes[index];
  return found;
}

/* Whether `other` certainly has the first or the last element of `one`. */
static bool holds_an_end(reach other, reach one) {
  if (!other.dense) return one.low == other.low || one.high == other.high;
  return (other.low <= one.low && one.low <= other.high) ||
         (other.low <= one.high && one.high <= other.high);
}

wb_status wb_check_alone(const wb_kernel *kernel, int index, const void *args,
                         const wb_call *call) {
  const wb_tensor *tensor = &kernel->tensors[index];
  const reach own = reach_of(kernel, index, args, call);
  for (int i = 0; i < kernel->tensor_count; i++) {
    const wb_tensor *other = &kernel->tensors[i];
    if (i == index || !wb_address_of(other, args) || !call->bytes[i]) continue;
    if (tensor->role == WB_IN && other->role == WB_IN) continue;
    const reach others = reach_of(kernel, i, args, call);
    if (holds_an_end(own, others) || holds_an_end(others, own))
      return wb_fail(WB_INVALID_ARGUMENT, "'%s' is `%s`, but shares memory with '%s'", tensor->name,
                     tensor->restricted ? "restrict" : "zeroed", other->name);
  }
  return WB_OK;
}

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

/* Views may interleave without touching, so for them only a common start is an overlap. */
wb_status wb_check_alone(const wb_kernel *kernel, int index, const void *args,
                         const wb_call *call) {
  const wb_tensor *tensor = &kernel->tensors[index];
  const uintptr_t start = wb_address_of(tensor, args);
  for (int i = 0; i < kernel->tensor_count; i++) {
    const wb_tensor *other = &kernel->tensors[i];
    const uintptr_t other_start = wb_address_of(other, args);
    if (i == index || !other_start || !call->bytes[i]) continue;
    if (tensor->role == WB_IN && other->role == WB_IN) continue;
    const uintptr_t end = start + (tensor->strided ? 1 : call->bytes[index]);
    const uintptr_t other_end = other_start + (other->strided ? 1 : call->bytes[i]);
    if (start < other_end && other_start < end)
      return wb_fail(WB_INVALID_ARGUMENT, "'%s' is `%s`, but shares memory with '%s'", tensor->name,
                     tensor->restricted ? "restrict" : "zeroed", other->name);
  }
  return WB_OK;
}

#include "variants.h"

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

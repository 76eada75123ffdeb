/* A module's variants, and which of them a call may use. */
#pragma once

#include "backend.h"
#include "error.h"

WB_COLD bool wb_has_words(const char *label, const char *words);

static inline const wb_variant *wb_variant_at(const wb_module *module, int index) {
  return (const void *)((const char *)module->code->variants +
                        index * module->kernel->variant_size);
}

static inline int wb_count_candidates(const wb_code *code, const char *forced) {
  return forced ? code->variant_count : code->plain_count;
}

WB_FOLDED bool wb_is_candidate(const wb_variant *variant, const wb_call *call, const char *forced) {
  return (variant->choices & call->choices) == call->choices &&
         (!forced || wb_has_words(variant->label, forced));
}

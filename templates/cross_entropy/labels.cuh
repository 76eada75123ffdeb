#pragma once

// A kernel cannot raise, so a label that is no class is ignored too.
__device__ inline bool is_counted(int64_t label, int64_t classes, int64_t ignore_index) {
  return label != ignore_index && label >= 0 && label < classes;
}

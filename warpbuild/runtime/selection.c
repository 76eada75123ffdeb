#include "selection.h"

#include <string.h>

enum { SPECIFIC, EXACT, FAMILY, OLDER, PTX };

static wb_match refuse(const char *reason) { return (wb_match){WB_NONE, reason}; }

/* Within a tier the newest comes first, and then the one with a suffix. */
static wb_match accept_nvidia(int tier, const wb_target *target, int capability) {
  const int plainness = target->suffix == 'a' ? 0 : target->suffix == 'f' ? 1 : 2;
  return (wb_match){tier * 10000 + (capability - target->capability) * 3 + plainness, NULL};
}

static wb_match match_nvidia(const wb_target *target, int capability) {
  const bool same = target->capability == capability;
  const bool same_major = target->capability / 10 == capability / 10;
  if (target->capability > capability) return refuse("is for newer devices");
  if (target->suffix == 'a' && !same) return refuse("runs only on exactly its own capability");
  if (target->suffix == 'f' && !same_major) return refuse("runs only within its own family");
  if (target->ptx) return accept_nvidia(PTX, target, capability);
  if (!same_major) return refuse("is a cubin of another major version");
  if (target->tegra && !same) return refuse("is a Tegra cubin, which runs nowhere else");
  const int tier = target->suffix == 'a' ? SPECIFIC
                   : target->suffix      ? FAMILY
                   : same                ? EXACT
                                         : OLDER;
  return accept_nvidia(tier, target, capability);
}

static bool has_word(const char *words, const char *word, size_t length) {
  for (const char *at = words; (at = strchr(at, ' ')); at++)
    if (!strncmp(at + 1, word, length) && at[1 + length] == ' ') return true;
  return false;
}

/* A feature that the target states must be one that the device reports, with the same sign. */
static bool feature_fits(char stated, const char *architecture, const char *feature) {
  const char *reported = strstr(architecture, feature);
  return !stated || (reported && reported[strlen(feature)] == stated);
}

static wb_match match_amd(const wb_target *target, const char *architecture) {
  if (!has_word(target->processors, architecture, strcspn(architecture, ":")))
    return refuse(target->generic ? "is the generic of another family"
                                  : "is for another processor");
  if (!feature_fits(target->sramecc, architecture, ":sramecc"))
    return refuse("needs another sramecc setting");
  if (!feature_fits(target->xnack, architecture, ":xnack"))
    return refuse("needs another xnack setting");
  return (wb_match){target->generic ? FAMILY : EXACT, NULL};
}

wb_match wb_match_target(const wb_target *target, const wb_properties *device) {
  wb_match match = {EXACT, NULL};
  if (target->vendor == WB_VENDOR_NVIDIA)
    match = match_nvidia(target, device->capability);
  else if (target->vendor == WB_VENDOR_AMD)
    match = match_amd(target, device->architecture);
  else if (strcmp(target->name, device->architecture))
    match = refuse("is another simulator");
  if (match.rank != WB_NONE && target->warp_size != device->warp_size)
    return refuse("has another warp size than the device reports");
  return match;
}

const char *wb_family_of(const wb_properties *device) {
  const size_t length = strcspn(device->architecture, ":");
  const wb_family *family = wb_this_library.families;
  while (family->name && !has_word(family->processors, device->architecture, length)) family++;
  return family->name;
}

int wb_rank_targets(wb_vendor vendor, const wb_properties *device, int *order) {
  const wb_target *targets = wb_this_library.targets;
  int count = 0;
  for (int i = 0; i < wb_this_library.target_count; i++) {
    const int rank =
        targets[i].vendor == vendor ? wb_match_target(&targets[i], device).rank : WB_NONE;
    if (rank == WB_NONE) continue;
    int at = count++;
    for (; at > 0 && wb_match_target(&targets[order[at - 1]], device).rank > rank; at--)
      order[at] = order[at - 1];
    order[at] = i;
  }
  return count;
}

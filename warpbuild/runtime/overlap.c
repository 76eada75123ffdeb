/* Two views share a byte if steps along their strides, up from the first byte of one and down from
 * the last byte of the other, can meet. So each question here is whether some multiples of the
 * strides add up to a distance. */
#include "overlap.h"

/* The problem is NP-complete. Slices of one array take a few tries; `as_strided` can take more. */
enum { MOST_TRIES = 1 << 20 };

typedef enum { APART, SHARED, UNDECIDED } verdict;

/* A stride in bytes, which may be taken from 0 to `most` times. */
typedef struct {
  uint64_t step, most;
} term;

/* The terms are in order of their steps, the smallest first. */
typedef struct {
  int count;
  term terms[2 * WB_MAX_RANK];
} sum;

static void insert(sum *into, term added) {
  int at = into->count++;
  for (; at > 0 && into->terms[at - 1].step > added.step; at--)
    into->terms[at] = into->terms[at - 1];
  into->terms[at] = added;
}

static uint64_t gcd(uint64_t a, uint64_t b) { return b ? gcd(b, a % b) : a; }

/* Whether the terms can add up to `target`, or to at most `slack` less. */
static verdict search(const term *terms, int count, uint64_t target, uint64_t slack, int *tries) {
  if (target <= slack) return SHARED;
  if (!count) return APART;
  const term largest = terms[--count];
  uint64_t reach = slack, divisor = largest.step;
  for (int i = 0; i < count; i++) {
    reach += terms[i].step * terms[i].most;
    divisor = gcd(divisor, terms[i].step);
  }
  if (target % divisor > slack) return APART;
  for (uint64_t times = target > reach ? (target - reach - 1) / largest.step + 1 : 0;
       times <= largest.most && times <= target / largest.step; times++) {
    if (++*tries > MOST_TRIES) return UNDECIDED;
    const verdict found = search(terms, count, target - times * largest.step, slack, tries);
    if (found != APART) return found;
  }
  return APART;
}

static verdict can_reach(sum all, uint64_t target, uint64_t slack) {
  /* A step that only continues a smaller one becomes part of it. */
  int count = 0, tries = 0;
  for (const term *next = all.terms; next < all.terms + all.count; next++) {
    if (!next->step) continue;
    term *last = count ? &all.terms[count - 1] : NULL;
    if (last && next->step % last->step == 0 && next->step / last->step <= last->most + 1)
      last->most += next->step / last->step * next->most;
    else
      all.terms[count++] = *next;
  }
  return search(all.terms, count, target, slack, &tries);
}

typedef struct {
  wb_bounds bounds;
  uint64_t size; /* of an element */
  /* From the innermost dimension out, leaving out those of one element, and joining those that one
   * stride walks. So views that hold the same elements in the same order are equal. */
  int rank;
  int64_t extents[WB_MAX_RANK], strides[WB_MAX_RANK];
} view;

static view view_of(const wb_kernel *kernel, int index, const void *args, const wb_call *call) {
  const wb_tensor *tensor = &kernel->tensors[index];
  const wb_shape *shape = &call->shapes[index];
  view made = {.bounds = wb_bounds_of(kernel, index, args, call), .size = wb_sizeof(shape->dtype)};
  int64_t dense = 1;
  for (int d = tensor->rank - 1; d >= 0; dense *= shape->extents[d--]) {
    if (shape->extents[d] == 1) continue;
    const int64_t stride =
        tensor->strided ? (&WB_FIELD(const int64_t, args, tensor->stride_offset))[d] : dense;
    const int last = made.rank - 1;
    if (made.rank && (uint64_t)stride == (uint64_t)made.strides[last] * made.extents[last]) {
      made.extents[last] *= shape->extents[d];
    } else {
      made.extents[made.rank] = shape->extents[d];
      made.strides[made.rank++] = stride;
    }
  }
  return made;
}

static void add_strides(sum *into, const view *of) {
  for (int d = 0; d < of->rank; d++) {
    const uint64_t stride = of->strides[d];
    insert(into, (term){(of->strides[d] < 0 ? -stride : stride) * of->size, of->extents[d] - 1});
  }
}

static bool are_the_same(const view *one, const view *other) {
  bool same =
      one->bounds.low == other->bounds.low && one->size == other->size && one->rank == other->rank;
  for (int d = 0; same && d < one->rank; d++)
    same = one->extents[d] == other->extents[d] && one->strides[d] == other->strides[d];
  return same;
}

static verdict compare(const view *one, const view *other) {
  sum both = {0};
  add_strides(&both, one);
  add_strides(&both, other);
  return can_reach(both, other->bounds.high - one->bounds.low, one->size + other->size - 2);
}

static const char *shares(verdict found) { return found == SHARED ? "shares" : "may share"; }

static bool must_be_alone(const wb_tensor *tensor) { return tensor->restricted || tensor->zeroed; }

wb_status wb_check_pair(const wb_kernel *kernel, int first, int second, const void *args,
                        const wb_call *call) {
  const wb_tensor *one = &kernel->tensors[first], *other = &kernel->tensors[second];
  const view ones = view_of(kernel, first, args, call);
  const view others = view_of(kernel, second, args, call);
  const bool both_written = one->role != WB_IN && other->role != WB_IN;
  const bool alone = must_be_alone(one) || must_be_alone(other);
  if (!both_written && !alone && are_the_same(&ones, &others)) return WB_OK;
  const verdict found = compare(&ones, &others);
  if (found == APART) return WB_OK;

  if (alone ? !must_be_alone(one) : other->role != WB_IN) {
    one = other;
    other = &kernel->tensors[first];
  }
  if (alone)
    return wb_fail(WB_INVALID_ARGUMENT,
                   "'%s' is `%s`, but %s memory with '%s'. Give each its own memory.", one->name,
                   one->restricted ? "restrict" : "zeroed", shares(found), other->name);
  if (both_written)
    return wb_fail(WB_INVALID_ARGUMENT,
                   "'%s' %s memory with '%s', and the kernel writes both. Give each its own memory.",
                   one->name, shares(found), other->name);
  return wb_fail(WB_INVALID_ARGUMENT,
                 "'%s' is written, and %s memory with '%s' without being the same view. Pass a "
                 "copy of '%s'.",
                 one->name, shares(found), other->name, other->name);
}

wb_status wb_check_own_elements(const wb_kernel *kernel, int index, const void *args,
                                const wb_call *call) {
  const view own = view_of(kernel, index, args, call);
  sum all = {0};
  add_strides(&all, &own);
  /* Of two elements in one place, one is further along the largest stride on which they differ.
   * The smaller strides, which go either way, must make up for that. */
  sum smaller = {0};
  uint64_t reach = 0;
  for (const term *largest = all.terms; largest < all.terms + all.count; largest++) {
    if (largest->step <= reach) {
      sum tried = smaller;
      insert(&tried, (term){largest->step, largest->most - 1});
      const verdict found = can_reach(tried, reach - largest->step, 0);
      if (found != APART)
        return wb_fail(WB_INVALID_ARGUMENT,
                       "'%s' is written, and one of its elements %s memory with another, as in an "
                       "expanded view. Pass a contiguous copy.",
                       kernel->tensors[index].name, shares(found));
    }
    insert(&smaller, (term){largest->step, 2 * largest->most});
    reach += largest->step * largest->most;
  }
  return WB_OK;
}

wb_status wb_check_outside_workspace(const wb_kernel *kernel, int index, const void *args,
                                     const wb_call *call, wb_bounds workspace) {
  const view tensor = view_of(kernel, index, args, call);
  const view whole = {.bounds = workspace, .size = workspace.high - workspace.low + 1};
  const verdict found = compare(&tensor, &whole);
  if (found == APART) return WB_OK;
  return wb_fail(WB_INVALID_ARGUMENT, "'workspace' %s memory with '%s'. Give each its own memory.",
                 shares(found), kernel->tensors[index].name);
}

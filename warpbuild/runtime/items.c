#include "items.h"

#include <stdlib.h>
#include <string.h>

#include "dispatch.h"

/* What one item adds to a launch. */
typedef struct {
  const void *args;
  const wb_case *chosen;
  wb_function *function; /* null if there is nothing, or nothing more, to launch */
  wb_geometry geometry;
  int64_t *words; /* its own parameters */
  wb_call *call;  /* kept only for a simulator */
} part;

typedef struct {
  wb_bounds bounds;
  const wb_tensor *tensor;
  int64_t item; /* WB_NONE for a tensor that all items share */
} extent;

struct wb_batch {
  const wb_kernel *kernel;
  const wb_queue *queue;
  wb_call *call;
  int64_t count, extent_count;
  part *parts;
  extent *extents, *shared[WB_MAX_ITEMS]; /* the latter by tensor, until the extents are sorted */
  int64_t *words;
};

wb_status wb_at_index(wb_status status, int64_t index) {
  wb_append(" (at index %" PRId64 " of the lists)", index);
  return status;
}

WB_COLD static wb_status refuse_length(int64_t count) {
  return wb_fail(WB_INVALID_ARGUMENT, "there is no memory for lists of %" PRId64 " items", count);
}

static const void *value_of(const wb_parameter *parameter, const void *args, const wb_call *call) {
  return (parameter->in_call ? (const char *)call : (const char *)args) + parameter->offset;
}

static void record(wb_batch *all, int64_t index) {
  const wb_call *call = all->call;
  part *own = &all->parts[index];
  own->chosen = call->chosen;
  own->geometry = call->launches[0];
  own->function = own->geometry.skipped ? NULL : call->functions;
  for (int i = 0, word = 0; i < own->chosen->parameter_count; i++)
    if (own->chosen->is_per_item[i])
      memcpy(&own->words[word++], value_of(&own->chosen->parameters[i], own->args, call),
             sizeof *own->words);
  for (int i = 0; i < all->kernel->tensor_count; i++) {
    const wb_tensor *tensor = &all->kernel->tensors[i];
    if (!call->bytes[i] || !wb_address_of(tensor, own->args)) continue;
    const wb_bounds bounds = wb_bounds_of(all->kernel, i, own->args, call);
    extent *known = all->shared[i];
    if (known) { /* from C, its size may differ between items */
      if (bounds.low < known->bounds.low) known->bounds.low = bounds.low;
      if (bounds.high > known->bounds.high) known->bounds.high = bounds.high;
      continue;
    }
    if (!tensor->is_list) all->shared[i] = &all->extents[all->extent_count];
    all->extents[all->extent_count++] = (extent){bounds, tensor, tensor->is_list ? index : WB_NONE};
  }
}

static bool is_written(const extent *one) { return one->tensor->role != WB_IN; }

/* A written tensor comes before its own item's input in the same place, which could hide others. */
static int by_address(const void *first, const void *second) {
  const extent *one = first, *other = second;
  if (one->bounds.low != other->bounds.low) return one->bounds.low < other->bounds.low ? -1 : 1;
  return is_written(other) - is_written(one);
}

static void append_name(const extent *one) {
  wb_append("'%s", one->tensor->name);
  if (one->item != WB_NONE) wb_append("[%" PRId64 "]", one->item);
  wb_append("'");
}

/* Items run side by side, so none may write what another uses. Each was checked on its own. */
static wb_status check_items_are_apart(wb_batch *all) {
  qsort(all->extents, all->extent_count, sizeof *all->extents, by_address);
  const extent *furthest = NULL, *furthest_written = NULL;
  for (const extent *one = all->extents; one < all->extents + all->extent_count; one++) {
    const extent *other = is_written(one) ? furthest : furthest_written;
    if (other && other->item != one->item && wb_bounds_meet(one->bounds, other->bounds)) {
      wb_fail(WB_INVALID_ARGUMENT, "%s", "");
      append_name(is_written(one) ? one : other);
      const bool has_gaps = one->tensor->strided || other->tensor->strided;
      wb_append(" is written, and %s memory with ", has_gaps ? "may share" : "shares");
      append_name(is_written(one) ? other : one);
      wb_append(". Give each its own memory.");
      return WB_INVALID_ARGUMENT;
    }
    if (!furthest || one->bounds.high > furthest->bounds.high) furthest = one;
    if (is_written(one) && (!furthest_written || one->bounds.high > furthest_written->bounds.high))
      furthest_written = one;
  }
  return WB_OK;
}

static bool can_join(const part *first, const wb_geometry *so_far, const part *next) {
  const wb_geometry *own = &next->geometry;
  const int64_t blocks = so_far->grid[0] + own->grid[0];
  return next->function == first->function && own->shared_bytes == so_far->shared_bytes &&
         own->grid[1] == so_far->grid[1] && own->grid[2] == so_far->grid[2] &&
         !memcmp(own->block, so_far->block, sizeof own->block) && blocks <= WB_MAX_BLOCKS[0] &&
         blocks * own->block[0] <= UINT32_MAX;
}

/* Launches `first`, with as many of the later parts as can join it. wb/items.h reads the table. */
static wb_status launch_from(const wb_batch *all, part *first) {
  const part lead = *first;
  const wb_case *chosen = lead.chosen;
  const int row = 1 + chosen->item_words;
  int64_t table[WB_ITEM_TABLE_WORDS] = {0};
  wb_geometry geometry = lead.geometry;
  for (part *next = first; next < all->parts + all->count; next++) {
    if (1 + (table[0] + 1) * row > WB_ITEM_TABLE_WORDS) break;
    if (next != first && !can_join(&lead, &geometry, next)) continue;
    if (next != first) geometry.grid[0] += next->geometry.grid[0];
    int64_t *words = &table[1 + table[0]++ * row];
    words[0] = geometry.grid[0];
    memcpy(words + 1, next->words, chosen->item_words * sizeof *words);
    next->function = NULL;
  }
  void *params[WB_MAX_PARAMETERS];
  int count = 0;
  for (int i = 0; i < chosen->parameter_count; i++)
    if (!chosen->is_per_item[i])
      params[count++] = (void *)value_of(&chosen->parameters[i], lead.args, all->call);
  params[count] = table;
  const wb_device *device = all->call->device;
  return device->backend->launch(device, lead.function, &geometry, false, params,
                                 all->queue->stream);
}

static wb_status launch_together(const wb_batch *all) {
  const wb_backend *backend = all->call->device->backend;
  int previous = WB_NONE;
  if (!all->call->device_is_current) WB_TRY(backend->enter(all->call->device, &previous));
  wb_status status = WB_OK;
  for (part *first = all->parts; !status && first < all->parts + all->count; first++)
    if (first->function) status = launch_from(all, first);
  if (previous != WB_NONE) backend->leave(previous);
  return status;
}

/* A simulator then knows whose tensors each block may touch. */
static wb_status launch_one_by_one(const wb_batch *all) {
  for (int64_t i = 0; i < all->count; i++) {
    const part *own = &all->parts[i];
    const wb_status status = wb_launch(all->kernel, own->args, all->queue, own->call);
    if (status) return wb_at_index(status, i);
  }
  return WB_OK;
}

wb_status wb_launch_items(const wb_batch *all) {
  return all->call->device->backend->supervise ? launch_one_by_one(all) : launch_together(all);
}

static wb_status prepare_item(wb_batch *all, int64_t index) {
  part *own = &all->parts[index];
  WB_TRY(wb_bind(all->kernel, own->args, all->call));
  WB_TRY(wb_prepare(all->kernel, own->args, all->queue, all->call));
  WB_TRY(wb_check_pointers(all->kernel, own->args, all->call));
  record(all, index);
  if (!all->call->device->backend->supervise) return WB_OK;
  if (!(own->call = malloc(sizeof *own->call))) return refuse_length(all->count);
  *own->call = *all->call;
  return WB_OK;
}

wb_status wb_prepare_items(const wb_kernel *kernel, const void *items, int64_t count,
                           const wb_queue *queue, wb_call *call, wb_batch **result) {
  wb_batch *all = *result = malloc(sizeof *all);
  if (!all) return refuse_length(count);
  *all = (wb_batch){.kernel = kernel, .queue = queue, .call = call, .count = count};
  all->parts = calloc(count, sizeof(part));
  all->extents = calloc(count, kernel->tensor_count * sizeof(extent));
  all->words = calloc(count, kernel->most_item_words * sizeof(int64_t));
  if (!all->parts || !all->extents || !all->words) return refuse_length(count);
  for (int64_t i = 0; i < count; i++) {
    all->parts[i].args = (const char *)items + i * kernel->args_size;
    all->parts[i].words = all->words + i * kernel->most_item_words;
    const wb_status status = prepare_item(all, i);
    if (status) return wb_at_index(status, i);
  }
  return count > 1 ? check_items_are_apart(all) : WB_OK;
}

void wb_free_items(wb_batch *all) {
  if (!all) return;
  for (int64_t i = 0; all->parts && i < all->count; i++) free(all->parts[i].call);
  free(all->words);
  free(all->extents);
  free(all->parts);
  free(all);
}

wb_status wb_run_items(const wb_kernel *kernel, const void *items, int64_t count,
                       const wb_queue *queue) {
  wb_call call;
  wb_batch *all;
  wb_status status = wb_prepare_items(kernel, items, count, queue, &call, &all);
  if (!status) status = wb_launch_items(all);
  wb_free_items(all);
  return status;
}

static wb_status pick_and_run(const wb_kernel *kernel, const void *lists, int64_t count,
                              wb_picker pick, const wb_queue *queue) {
  if (!lists) return wb_fail(WB_INVALID_ARGUMENT, "'args' is null");
  if (count < 0) return wb_fail(WB_INVALID_ARGUMENT, "'items' is %" PRId64, count);
  if (!count) return WB_OK;
  char *items = calloc(count, kernel->args_size);
  if (!items) return refuse_length(count);
  const char *null = NULL;
  for (int64_t i = 0; i < count && !null; i++) null = pick(lists, i, items + i * kernel->args_size);
  const wb_status status = null ? wb_fail(WB_INVALID_ARGUMENT, "'%s' is null, but not empty", null)
                                : wb_run_items(kernel, items, count, queue);
  free(items);
  return status;
}

wb_status wb_run_lists(const wb_kernel *kernel, const void *lists, int64_t count, wb_picker pick,
                       const wb_queue *queue) {
  const wb_status status = pick_and_run(kernel, lists, count, pick, queue);
  return status ? wb_blame(status, kernel->name) : WB_OK;
}

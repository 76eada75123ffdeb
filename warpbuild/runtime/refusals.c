#include "refusals.h"

#include <inttypes.h>

#include "backend.h"
#include "scalars.h"
#include "variants.h"

static void append_value(const wb_value *value, const void *args) {
  const wb_dtype dtype = value->dtype;
  if (wb_is_float(dtype))
    wb_append("%g", wb_read_float(args, value->offset, dtype));
  else if (wb_is_bool(dtype))
    wb_append("%s", wb_read_integer(args, value->offset, dtype) ? "true" : "false");
  else
    wb_append(wb_is_signed(dtype) ? "%" PRId64 : "%" PRIu64,
              wb_read_integer(args, value->offset, dtype));
}

/* ", with rows = 8, cols = 100" */
static void append_arguments(const wb_kernel *kernel, const void *args) {
  int shown = 0;
  for (const wb_axis *axis = kernel->axes; axis < kernel->axes + kernel->axis_count; axis++) {
    if (axis->scalar_dtype && !axis->words) continue; /* it is among the values */
    const int64_t value = wb_read_integer(args, axis->offset, WB_I32);
    wb_append(", %s%s = %s", shown++ ? "" : "with ", axis->name,
              !axis->words                        ? wb_dtype_name(value)
              : value > 0 && value <= axis->count ? axis->words[value - 1]
                                                  : "no word of its enum");
  }
  for (int i = 0; i < kernel->value_count; i++) {
    const wb_value *value = &kernel->values[i];
    wb_append(", %s%s = ", shown++ ? "" : "with ", value->name);
    append_value(value, args);
  }
}

wb_status wb_report_fault(const wb_kernel *kernel, const void *args, const wb_call *call) {
  wb_fail(WB_INVALID_ARGUMENT, "the rule '%s' %s", call->faulty_rule, call->fault);
  append_arguments(kernel, args);
  return WB_INVALID_ARGUMENT;
}

wb_status wb_refuse_dtype(const wb_axis *axis, int64_t dtype) {
  wb_fail(WB_INVALID_ARGUMENT, "'%s' is %s (%" PRId64 "); expected", axis->name,
          wb_dtype_name(dtype), dtype);
  for (int i = 0; i < axis->count; i++)
    wb_append("%s %s", i ? " or" : "", wb_dtype_name(axis->values[i]));
  return WB_INVALID_ARGUMENT;
}

wb_status wb_refuse_geometry(const wb_call *call, const char *step, const char *what, int axis,
                             int64_t value, int64_t least, int64_t most) {
  static const char axes[][3] = {"", ".x", ".y", ".z"};
  wb_fail(WB_INVALID_ARGUMENT, "%s%s is %" PRId64, what, axes[axis + 1], value);
  if (*step) wb_append(" in the step '%s'", step);
  wb_append("; %s allows %" PRId64 " to %" PRId64, call->device->properties.architecture, least,
            most);
  if (*call->variant->label) wb_append(" (variant %s)", call->variant->label);
  return WB_INVALID_ARGUMENT;
}

wb_status wb_refuse_variants(const wb_kernel *kernel, const void *args, const char *forced,
                             const wb_call *call) {
  wb_fail(WB_NO_VARIANT, "no variant fits this call on %s (warp size %d)", call->target->name,
          (int)call->warp_size);
  append_arguments(kernel, args);
  if (forced) wb_append("\nOnly variants with '%s' were allowed.", forced);
  const int count = wb_count_candidates(call->module->code, forced);
  int listed_case = WB_NONE;
  for (int i = 0; i < count; i++) {
    const wb_variant *variant = wb_variant_at(call->module, i);
    if (!wb_is_candidate(variant, call, forced)) continue;
    if (variant->case_index != listed_case)
      wb_append("\nThis does not hold: %s", kernel->cases[variant->case_index].run_if);
    listed_case = variant->case_index;
    if (*variant->label) wb_append("\n  for %s", variant->label);
  }
  if (listed_case != WB_NONE) return WB_NO_VARIANT;
  wb_append("\nNone was built for these values. There are:");
  for (int i = 0; i < count; i++) wb_append("\n  %s", wb_variant_at(call->module, i)->label);
  return WB_NO_VARIANT;
}

wb_status wb_refuse_requirement(const wb_kernel *kernel, const void *args, const wb_call *call) {
  wb_fail(WB_INVALID_ARGUMENT, "the requirement '%s' does not hold on %s", call->rule,
          call->target->name);
  append_arguments(kernel, args);
  if (*call->variant->label) wb_append(" (variant %s)", call->variant->label);
  return WB_INVALID_ARGUMENT;
}

wb_status wb_refuse_narrowing(const wb_kernel *kernel, const void *args, double value,
                              const wb_narrowing *narrowing) {
  if (narrowing->is_exact)
    wb_fail(WB_INVALID_ARGUMENT, "'%s' is %.0f", narrowing->value, value);
  else
    wb_fail(WB_INVALID_ARGUMENT, "an index can reach %.0f ('%s')", value, narrowing->value);
  if (*narrowing->place)
    wb_append(", which does not fit the %s %d-bit integer at %s",
              narrowing->is_signed ? "signed" : "unsigned", narrowing->bits, narrowing->place);
  else
    wb_append(", which does not fit an int, and the build could not read this kernel's arithmetic");
  append_arguments(kernel, args);
  wb_append(*narrowing->place ? "\nUse a 64-bit integer there, or split the call."
                              : "\nSplit the call, or set `size_checks: false` in the template "
                                "if all of its sizes and indices have 64 bits.");
  return WB_INVALID_ARGUMENT;
}

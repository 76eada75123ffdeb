#include "tensors.h"

#include <inttypes.h>
#include <string.h>

#include "allocation.h"
#include "exceptions.h"
#include "names.h"
#include "reading.h"

static wb_dimension_run span_of(const wb_tensor *tensor, const wb_view *view, int d) {
  const int extra = view->rank - tensor->rank;
  if (tensor->star == WB_NONE || d < tensor->star) return (wb_dimension_run){d, 1};
  return d == tensor->star ? (wb_dimension_run){d, 1 + extra} : (wb_dimension_run){d + extra, 1};
}

WB_COLD static void start_shape_error(const wb_tensor *tensor, const wb_view *view) {
  wb_fail(WB_INVALID_ARGUMENT, "'%s' has the shape ", tensor->name);
  wb_append_tuple(view->shape, view->rank);
  wb_append("; expected `%s`", tensor->declaration);
}

WB_COLD static bool refuse_dtype(const wb_binding *binding, int index, int expected) {
  const wb_kernel *kernel = binding->kernel;
  const wb_tensor *tensor = &kernel->tensors[index];
  const wb_view *view = &binding->views[index];
  wb_fail(WB_INVALID_ARGUMENT, "expected");
  if (expected)
    wb_append(" %s", wb_dtype_name(expected));
  else
    for (int i = 0; i < kernel->axes[tensor->axis].count; i++)
      wb_append("%s %s", i ? " or" : "", wb_dtype_name(kernel->axes[tensor->axis].values[i]));
  for (int i = 0; expected && tensor->axis != WB_NONE && i < index; i++)
    if (binding->views[i].object && kernel->tensors[i].axis == tensor->axis) {
      wb_append(", like '%s'", kernel->tensors[i].name);
      break;
    }
  PyObject *own_name = view->dtype ? NULL : PyObject_GetAttr(view->object, WB_NAME("dtype"));
  PyErr_Clear();
  PyErr_Format(PyExc_TypeError,
               own_name ? "%s: '%s' has the dtype %S; %s" : "%s: '%s' has the dtype %s; %s",
               kernel->name, tensor->name,
               own_name      ? (const void *)own_name
               : view->dtype ? wb_dtype_name(view->dtype)
                             : "unknown",
               wb_last_error());
  Py_DecRef(own_name);
  return false;
}

static bool bind_dtype(wb_binding *binding, int index) {
  const int axis_index = binding->kernel->tensors[index].axis;
  if (axis_index == WB_NONE) return true;
  const wb_axis *axis = &binding->kernel->axes[axis_index];
  int32_t *bound = &WB_FIELD(int32_t, binding->args, axis->offset);
  for (int i = 0; i < axis->count && !*bound; i++)
    if (axis->values[i] == binding->views[index].dtype) *bound = (int32_t)axis->values[i];
  return *bound || refuse_dtype(binding, index, 0);
}

static bool bind_dimensions(wb_binding *binding, const wb_tensor *tensor, const wb_view *view) {
  if (tensor->star == WB_NONE ? view->rank != tensor->rank : view->rank < tensor->rank - 1) {
    start_shape_error(tensor, view);
    return wb_raise(PyExc_ValueError, binding->kernel);
  }
  for (int d = 0; d < tensor->rank; d++) {
    const int index = tensor->shape[d].dimension;
    if (index == WB_NONE) continue;
    wb_dimension *dimension = &binding->dimensions[index];
    const wb_dimension_run run = span_of(tensor, view, d);
    if (!dimension->source) {
      dimension->source = tensor;
      WB_FIELD(int64_t, binding->args, binding->kernel->values[index].offset) =
          wb_extent_of(view, run);
    }
    if (d != tensor->star) continue;
    if (!dimension->starred) {
      dimension->starred = view->shape + run.first;
      dimension->starred_count = run.count;
    } else if (run.count != dimension->starred_count ||
               memcmp(dimension->starred, view->shape + run.first, run.count * sizeof(int64_t))) {
      start_shape_error(tensor, view);
      wb_append(", where *%s is ", tensor->shape[d].text);
      wb_append_tuple(dimension->starred, dimension->starred_count);
      wb_append(", from '%s'", dimension->source->name);
      return wb_raise(PyExc_ValueError, binding->kernel);
    }
  }
  return true;
}

WB_COLD static bool refuse_layout(const wb_kernel *kernel, const wb_tensor *tensor,
                                  const wb_view *view, const char *expected) {
  wb_fail(WB_INVALID_ARGUMENT, "'%s' has the shape ", tensor->name);
  wb_append_tuple(view->shape, view->rank);
  wb_append(" and the strides ");
  wb_append_tuple(view->strides, view->rank);
  wb_append("; expected %s. Pass a contiguous copy.", expected);
  return wb_raise(PyExc_ValueError, kernel);
}

static bool bind_memory(wb_binding *binding, const wb_tensor *tensor, const wb_view *view) {
  const wb_kernel *kernel = binding->kernel;
  WB_FIELD(void *, binding->args, tensor->offset) = view->data;
  if (tensor->optional) WB_FIELD(bool, binding->args, tensor->given_offset) = true;
  if (!tensor->strided)
    return wb_is_contiguous(view) || refuse_layout(kernel, tensor, view, "contiguous memory");
  int64_t *strides = &WB_FIELD(int64_t, binding->args, tensor->stride_offset);
  /* Where any stride would do, rules and kernels see a contiguous tensor's. */
  uint64_t dense = 1;
  for (int d = tensor->rank - 1; d >= 0; d--) {
    const wb_dimension_run run = span_of(tensor, view, d);
    strides[d] = (int64_t)dense;
    dense *= wb_extent_of(view, run);
    if (!wb_is_empty(view) && !wb_collapse(view, run, &strides[d]))
      return refuse_layout(kernel, tensor, view, "one stride to walk the dimensions under the *");
  }
  return true;
}

/* An absent input tells that its dimensions are 0. */
static bool is_known(const wb_binding *binding, int dimension) {
  const wb_kernel *kernel = binding->kernel;
  if (dimension == WB_NONE || binding->dimensions[dimension].source) return true;
  for (const wb_tensor *tensor = kernel->tensors; tensor < kernel->tensors + kernel->tensor_count;
       tensor++)
    for (int d = 0; (tensor->role == WB_IN || tensor->role == WB_INOUT) && d < tensor->rank; d++)
      if (tensor->shape[d].dimension == dimension) return true;
  return false;
}

static bool check_outputs_are_known(const wb_binding *binding) {
  for (int i = 0; i < binding->kernel->tensor_count; i++) {
    const wb_tensor *tensor = &binding->kernel->tensors[i];
    for (int d = 0; wb_will_allocate(binding, i) && d < tensor->rank; d++)
      if (!is_known(binding, tensor->shape[d].dimension))
        return WB_REFUSE(TypeError, binding->kernel,
                         "'%s' must be passed, as no other tensor tells its dimension %s",
                         tensor->name, tensor->shape[d].text);
  }
  return true;
}

bool wb_bind_tensors(wb_binding *binding) {
  const wb_kernel *kernel = binding->kernel;
  for (int i = 0; i < kernel->tensor_count; i++) {
    const wb_tensor *tensor = &kernel->tensors[i];
    wb_view *view = &binding->views[i];
    if (!view->object) continue;
    if (!wb_read_view(kernel, tensor->name, view) || !bind_dtype(binding, i) ||
        !bind_dimensions(binding, tensor, view) || !bind_memory(binding, tensor, view) ||
        (tensor->role != WB_IN && !wb_check_writable(kernel, tensor->name, view)))
      return false;
    if (!binding->lead) binding->lead = view;
  }
  for (const wb_axis *axis = kernel->axes; axis < kernel->axes + kernel->axis_count; axis++)
    if (!axis->scalar_dtype && !WB_FIELD(int32_t, binding->args, axis->offset))
      WB_FIELD(int32_t, binding->args, axis->offset) = (int32_t)axis->values[0];
  return check_outputs_are_known(binding);
}

bool wb_check_tensors(const wb_binding *binding, const wb_call *call) {
  const wb_kernel *kernel = binding->kernel;
  for (int i = 0; i < kernel->tensor_count; i++) {
    const wb_tensor *tensor = &kernel->tensors[i];
    const wb_view *view = &binding->views[i];
    const wb_shape *expected = &call->shapes[i];
    if (!view->object) continue;
    if (view->dtype != expected->dtype) return refuse_dtype(binding, i, expected->dtype);
    for (int d = 0; d < tensor->rank; d++) {
      if (wb_extent_of(view, span_of(tensor, view, d)) == expected->extents[d]) continue;
      const wb_extent *extent = &tensor->shape[d];
      start_shape_error(tensor, view);
      if (extent->text[strspn(extent->text, "0123456789")])
        wb_append(", where %s is %" PRId64, extent->text, expected->extents[d]);
      if (extent->dimension != WB_NONE)
        wb_append(", from '%s'", binding->dimensions[extent->dimension].source->name);
      return wb_raise(PyExc_ValueError, kernel);
    }
  }
  return true;
}

bool wb_allocate_output(wb_binding *binding, int index, const wb_queue *queue,
                        const wb_call *call) {
  const wb_tensor *tensor = &binding->kernel->tensors[index];
  wb_wanted wanted;
  wanted.dtype = call->shapes[index].dtype;
  wanted.rank = 0;
  for (int d = 0; d < tensor->rank; d++) {
    const wb_dimension *star =
        d == tensor->star ? &binding->dimensions[tensor->shape[d].dimension] : NULL;
    if (star && star->starred)
      for (int i = 0; i < star->starred_count; i++) wanted.shape[wanted.rank++] = star->starred[i];
    else
      wanted.shape[wanted.rank++] = call->shapes[index].extents[d];
  }
  wb_view *view = &binding->views[index];
  return wb_allocate(binding, queue, tensor->name, &wanted, view) &&
         bind_memory(binding, tensor, view);
}

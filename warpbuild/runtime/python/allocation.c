#include "allocation.h"

#include <string.h>

#include "names.h"
#include "queue.h"
#include "reading.h"

static bool is_as_wanted(const wb_view *view, const wb_wanted *wanted) {
  return view->dtype == wanted->dtype && view->rank == wanted->rank &&
         !memcmp(view->shape, wanted->shape, view->rank * sizeof *view->shape) &&
         wb_is_contiguous(view);
}

/* torch's quickest allocation copies the description of a tensor that is at hand. */
static const wb_view *find_twin(const wb_binding *binding, const wb_wanted *wanted) {
  for (int i = 0; binding->lead && i < binding->kernel->tensor_count; i++) {
    const wb_view *view = &binding->views[i];
    if (view->object && view->framework->empty_like &&
        view->framework == binding->lead->framework && is_as_wanted(view, wanted))
      return view;
  }
  return NULL;
}

static PyObject *new_tensor(const wb_view *lead, const wb_wanted *wanted) {
  PyObject *extents = PyTuple_New(wanted->rank);
  for (int d = 0; extents && d < wanted->rank; d++)
    PyTuple_SetItem(extents, d, PyLong_FromLongLong(wanted->shape[d]));
  PyObject *number = extents ? PyLong_FromLongLong(wanted->dtype) : NULL, *result = NULL;
  if (number && lead)
    result = WB_CALL_METHOD(lead->framework->adapter, "empty", lead->object, extents, number);
  else if (number)
    result = WB_CALL_METHOD(wb_frameworks_module, "host_empty", extents, number);
  Py_DecRef(number);
  Py_DecRef(extents);
  return result;
}

WB_COLD static bool refuse_allocation(const wb_kernel *kernel, const char *name,
                                      const wb_wanted *wanted, const wb_view *view) {
  wb_fail(WB_INVALID_ARGUMENT, "'%s' was allocated as %s with the shape ", name,
          view->dtype ? wb_dtype_name(view->dtype) : "an unknown dtype");
  wb_append_tuple(view->shape, view->rank);
  wb_append(" and the strides ");
  wb_append_tuple(view->strides, view->rank);
  wb_append("; expected contiguous %s with the shape ", wb_dtype_name(wanted->dtype));
  wb_append_tuple(wanted->shape, wanted->rank);
  PyObject *remedy = PyObject_GetAttr(view->framework->adapter, WB_NAME("allocation_remedy"));
  if (remedy)
    PyErr_Format(view->dtype == wanted->dtype ? PyExc_ValueError : PyExc_TypeError, "%s: %s. %S",
                 kernel->name, wb_last_error(), remedy);
  Py_DecRef(remedy);
  return false;
}

bool wb_allocate(const wb_binding *binding, const wb_queue *queue, const char *name,
                 const wb_wanted *wanted, wb_view *view) {
  const wb_kernel *kernel = binding->kernel;
  const wb_view *twin = find_twin(binding, wanted);
  view->keeper = twin
                     ? PyObject_CallFunctionObjArgs(twin->framework->empty_like, twin->object, NULL)
                     : new_tensor(binding->lead, wanted);
  view->object = view->keeper;
  if (!view->object || !wb_read_view(kernel, name, view)) return false;
  if (!is_as_wanted(view, wanted)) return refuse_allocation(kernel, name, wanted, view);
  /* Nobody else has seen a new array, so even an immutable kind can be filled. */
  return (view->access == WB_UNTOLD || wb_check_writable(kernel, name, view)) &&
         (!binding->lead || wb_check_place(binding, view, queue));
}

/* DLPack shows a torch tensor's memory, and none of the state that changes its meaning. */
#include "binding.h"

static const void *impl_of(const wb_view *view) {
  const long offset = view->framework->layout.impl;
  return offset ? WB_FIELD(void *, view->object, offset) : NULL;
}

bool wb_check_torch(const wb_kernel *kernel, const char *name, const wb_view *view) {
  const wb_framework *torch = view->framework;
  if (!torch->objection) return true;
  const wb_torch_layout *layout = &torch->layout;
  const void *impl = impl_of(view);
  if (impl && !(WB_FIELD(uint64_t, impl, layout->key_set) & layout->negative_bits) &&
      !WB_FIELD(void *, impl, layout->autograd))
    return true;
  PyObject *objection = PyObject_CallFunctionObjArgs(torch->objection, view->object, NULL);
  if (objection && objection != Py_None)
    PyErr_Format(PyExc_ValueError, "%s: '%s' %S", kernel->name, name, objection);
  Py_DecRef(objection);
  return objection == Py_None;
}

bool wb_mark_written(const wb_view *view) {
  if (!view->framework->increment_version) return true;
  const wb_torch_layout *layout = &view->framework->layout;
  const void *impl = impl_of(view);
  if (impl) {
    void *counter = WB_FIELD(void *, impl, layout->counter);
    if (counter)
      __atomic_fetch_add(&WB_FIELD(uint32_t, counter, layout->version), 1, __ATOMIC_SEQ_CST);
    return true;
  }
  PyObject *tensors = PyTuple_New(1);
  if (!tensors) return false;
  Py_IncRef(view->object);
  PyTuple_SetItem(tensors, 0, view->object);
  PyObject *result =
      PyObject_CallFunctionObjArgs(view->framework->increment_version, tensors, NULL);
  Py_DecRef(tensors);
  Py_DecRef(result);
  return result != NULL;
}

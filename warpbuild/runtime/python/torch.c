/* DLPack shows a torch tensor's memory, and none of the state that changes its meaning. */
#include "binding.h"

static const void *impl_of(const wb_view *view) {
  const long offset = view->framework->layout.impl;
  return offset ? WB_FIELD(void *, view->object, offset) : NULL;
}

/* Takes the reference. -1 if it is null. */
static int truth(PyObject *result) {
  const int value = !result ? -1 : result != Py_False;
  Py_DecRef(result);
  return value;
}

bool wb_check_torch(const wb_kernel *kernel, const char *name, const wb_view *view) {
  const wb_framework *torch = view->framework;
  if (!torch->is_neg) return true;
  const wb_torch_layout *layout = &torch->layout;
  const void *impl = impl_of(view);
  if (impl && !(WB_FIELD(uint64_t, impl, layout->key_set) & layout->negative_bits) &&
      !WB_FIELD(void *, impl, layout->autograd))
    return true;
  const int negated = truth(PyObject_CallFunctionObjArgs(torch->is_neg, view->object, NULL));
  if (negated > 0)
    return WB_REFUSE(
        ValueError, kernel,
        "'%s' is a negated view, whose memory has the other sign. Pass %s.resolve_neg().", name,
        name);
  int tracked = negated ? -1 : truth(PyObject_GetAttr(view->object, WB_NAME("requires_grad")));
  if (tracked > 0) tracked = truth(PyObject_CallFunctionObjArgs(torch->is_grad_enabled, NULL));
  if (tracked > 0)
    return WB_REFUSE(ValueError, kernel,
                     "'%s' has requires_grad, and autograd cannot see into a kernel. Pass "
                     "%s.detach(), or call under torch.no_grad() or in an autograd.Function.",
                     name, name);
  return tracked == 0;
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

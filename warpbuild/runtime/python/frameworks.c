/* Reads tensors: in C where a framework allows it, else through its adapter. */
#include <stdlib.h>
#include <string.h>

#include "binding.h"

PyObject *wb_frameworks_module;

static wb_framework *frameworks; /* guarded by the GIL, and never freed */

/* A new reference; or null, with no exception, for None. */
static PyObject *optional_attribute(PyObject *object, const char *name) {
  PyObject *value = PyObject_GetAttrString(object, name);
  if (value == Py_None) Py_DecRef(value);
  return value == Py_None ? NULL : value;
}

static bool is_set(PyObject *object, const char *name) {
  PyObject *value = PyObject_GetAttrString(object, name);
  Py_DecRef(value);
  return value == Py_True;
}

WB_COLD static const wb_framework *add_framework(PyObject *object) {
  PyObject *adapter = WB_CALL_METHOD(wb_frameworks_module, "adapter_for", object);
  wb_framework *framework = adapter ? calloc(1, sizeof *framework) : NULL;
  if (!framework) {
    if (adapter) PyErr_NoMemory();
    Py_DecRef(adapter);
    return NULL;
  }
  PyObject *capsule = optional_attribute(adapter, "exchange");
  if (capsule && PyCapsule_IsValid(capsule, "dlpack_exchange_api")) {
    const dl_exchange *exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    while (exchange && exchange->major != DL_MAJOR_VERSION) exchange = exchange->older;
    framework->exchange = exchange;
  }
  framework->foreign = is_set(adapter, "foreign");
  framework->tells_stream = framework->exchange && is_set(adapter, "table_tells_stream");
  framework->objection = optional_attribute(adapter, "objection");
  framework->autograd_objection = optional_attribute(adapter, "autograd_objection");
  framework->empty_like = optional_attribute(adapter, "empty_like");
  framework->increment_version = optional_attribute(adapter, "increment_version");
  PyObject *offsets = optional_attribute(adapter, "layout");
  wb_torch_layout found;
  if (offsets && PyArg_ParseTuple(offsets, "llllllllkks", &found.impl, &found.key_set,
                                  &found.autograd, &found.counter, &found.storage, &found.version,
                                  &found.data, &found.capacity, &found.ordinary_keys,
                                  &found.library, &found.thread_keys))
    framework->layout = found;
  Py_DecRef(offsets);
  framework->adapter = adapter;
  framework->type = object->ob_type;
  Py_IncRef((PyObject *)framework->type);
  framework->next = frameworks;
  return frameworks = framework;
}

static const wb_framework *framework_of(PyObject *object) {
  for (const wb_framework *framework = frameworks; framework; framework = framework->next)
    if (framework->type == object->ob_type) return framework;
  return add_framework(object);
}

static int dtype_of(const dl_tensor *tensor) {
  for (int dtype = 1; dtype < WB_DTYPES_END && tensor->lanes == 1; dtype++)
    if (wb_dtypes[dtype].encoding == tensor->code && 8 * wb_sizeof(dtype) == tensor->bits)
      return dtype;
  return 0;
}

static bool set_rank(wb_view *view, Py_ssize_t rank) {
  view->rank = (int)rank;
  if (rank <= WB_MAX_VIEW_RANK) return true;
  PyErr_Format(PyExc_ValueError, "it has more than %d dimensions", WB_MAX_VIEW_RANK);
  return false;
}

static bool read_dlpack(const dl_tensor *tensor, wb_view *view) {
  if (!set_rank(view, tensor->ndim)) return false;
  view->data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
  view->device_type = tensor->device_type;
  view->device_id = tensor->device_id;
  view->dtype = dtype_of(tensor);
  uint64_t dense = 1;
  for (int d = tensor->ndim - 1; d >= 0; dense *= tensor->shape[d--]) {
    view->shape[d] = tensor->shape[d];
    view->strides[d] = tensor->strides ? tensor->strides[d] : (int64_t)dense;
  }
  return true;
}

/* The capsule stays unconsumed, so releasing it releases the tensor. */
static bool read_capsule(PyObject *capsule, wb_view *view) {
  if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    const dl_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    view->access = WB_UNTOLD; /* the flags came with DLPack 1.0 */
    return tensor && read_dlpack(tensor, view);
  }
  const dl_versioned_tensor *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
  if (managed->major != DL_MAJOR_VERSION || managed->flags & DL_IS_COPY) {
    PyErr_Format(PyExc_ValueError, "it exports a copy, or another DLPack than version 1");
    return false;
  }
  view->access = managed->flags & DL_READ_ONLY ? WB_READ_ONLY : WB_WRITABLE;
  return read_dlpack(&managed->tensor, view);
}

static bool read_description(PyObject *description, wb_view *view) {
  unsigned long long address;
  int read_only;
  long unit;
  PyObject *shape, *strides;
  if (!PyArg_ParseTuple(description, "KiiipOOl", &address, &view->device_type, &view->device_id,
                        &view->dtype, &read_only, &shape, &strides, &unit) ||
      !set_rank(view, PyTuple_Size(shape)))
    return false;
  view->data = (void *)(uintptr_t)address;
  view->access = read_only ? WB_READ_ONLY : WB_WRITABLE;
  for (int d = 0; d < view->rank; d++) {
    view->shape[d] = PyLong_AsLongLong(PyTuple_GetItem(shape, d));
    const int64_t stride = PyLong_AsLongLong(PyTuple_GetItem(strides, d));
    view->strides[d] = stride / unit;
    if (stride % unit && view->shape[d] > 1)
      PyErr_Format(PyExc_ValueError, "its strides %R are not whole elements", strides);
  }
  return !PyErr_Occurred();
}

/* Unless `in_order`, the producer makes the default stream wait for the tensor. */
static bool export_capsule(wb_view *view, bool in_order) {
  PyObject *capsule = WB_CALL_METHOD(view->framework->adapter, "export", view->object,
                                     in_order ? Py_True : Py_False);
  if (!capsule) return false;
  view->on_unknown_stream = !in_order;
  const bool read = read_capsule(capsule, view);
  /* An output that the call allocated is held as itself. */
  if (view->keeper == view->object) {
    Py_DecRef(capsule);
  } else {
    Py_DecRef(view->keeper);
    view->keeper = capsule;
  }
  return read;
}

/* Not by the table's `borrow`, which drops the read-only flag. A null stream tells nothing, as some
 * tables give no other. */
static bool read_foreign(wb_view *view) {
  if (view->framework->tells_stream) {
    void *stream = NULL;
    if (!export_capsule(view, true) || !wb_current_stream(view, &stream)) return false;
    if (stream) return true;
  }
  return export_capsule(view, false);
}

static bool read_memory(wb_view *view) {
  view->access = WB_WRITABLE;
  view->on_unknown_stream = false;
  if (view->framework->foreign) return read_foreign(view);
  const dl_exchange *exchange = view->framework->exchange;
  if (exchange && exchange->borrow) {
    dl_tensor tensor;
    return exchange->borrow(view->object, &tensor) == 0 && read_dlpack(&tensor, view);
  }
  PyObject *description = WB_CALL_METHOD(view->framework->adapter, "view", view->object);
  const bool read = description && read_description(description, view);
  Py_DecRef(description);
  return read;
}

/* Raises the framework's own complaint again, under the argument's name. */
WB_COLD static bool name_argument(const wb_kernel *kernel, const char *name) {
  if (!PyErr_ExceptionMatches(PyExc_Exception)) return false;
  PyObject *raised = PyErr_ExceptionMatches(PyExc_TypeError) ? PyExc_TypeError : PyExc_ValueError;
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyObject *cause = WB_CALL_METHOD(wb_frameworks_module, "first_line", value ? value : type);
  if (cause) PyErr_Format(raised, "%s: cannot use '%s': %S", kernel->name, name, cause);
  Py_DecRef(cause);
  Py_DecRef(type);
  Py_DecRef(value);
  Py_DecRef(traceback);
  return false;
}

bool wb_accept_or_raise(const wb_kernel *kernel, const char *name, PyObject *objection) {
  if (!objection) return name_argument(kernel, name);
  if (objection != Py_None)
    PyErr_Format(PyExc_ValueError, "%s: '%s' %S", kernel->name, name, objection);
  Py_DecRef(objection);
  return objection == Py_None;
}

bool wb_read_view(const wb_kernel *kernel, const char *name, wb_view *view) {
  if (!(view->framework = framework_of(view->object))) return name_argument(kernel, name);
  const bool is_torch = view->framework->objection != NULL;
  const bool ordinary = is_torch && wb_is_ordinary_torch(view);
  if (is_torch && !ordinary && !wb_ask_torch(kernel, name, view)) return false;
  if (!read_memory(view)) return name_argument(kernel, name);
  return !ordinary || wb_check_ordinary_torch(kernel, name, view);
}

bool wb_check_writable(const wb_kernel *kernel, const char *name, const wb_view *view) {
  if (view->access == WB_WRITABLE) return true;
  if (view->access == WB_READ_ONLY)
    return WB_REFUSE(ValueError, kernel, "'%s' is read-only, and the kernel writes it", name);
  return wb_accept_or_raise(
      kernel, name, WB_CALL_METHOD(view->framework->adapter, "write_objection", view->object));
}

bool wb_current_stream(const wb_view *view, void **stream) {
  const wb_framework *framework = view->framework;
  if (framework->tells_stream)
    return framework->exchange->current_stream(view->device_type, view->device_id, stream) == 0;
  PyObject *device = PyLong_FromLongLong(view->device_id);
  PyObject *handle = device ? WB_CALL_METHOD(view->framework->adapter, "stream", device) : NULL;
  Py_DecRef(device);
  if (!handle) return false;
  *stream = PyLong_AsVoidPtr(handle);
  Py_DecRef(handle);
  return !PyErr_Occurred();
}

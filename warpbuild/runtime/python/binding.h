/* What the parts of the Python binding share. A bool result is false with an exception set. */
#pragma once

#include "../error.h"
#include "../tables.h"
#include "dlpack_abi.h"
#include "python_abi.h"

enum { WB_MAX_VIEW_RANK = 32 };

/* What _torch_layout.py has found; mostly offsets. `impl` is 0 if it has found nothing. */
typedef struct {
  long impl;                   /* in the Python object: its TensorImpl */
  long key_set;                /* in that: its dispatch keys */
  long autograd;               /* null unless autograd knows the tensor */
  long counter;                /* null for an inference tensor */
  long storage;                /* null for a tensor that has none */
  long version;                /* in the counter */
  long data, capacity;         /* in the storage */
  unsigned long ordinary_keys; /* those of dense tensors, outside any mode or tracer */
  unsigned long library;       /* a handle for dlsym */
  const char *thread_keys;     /* the symbol of the keys that a thread has switched on */
} wb_torch_layout;

/* How to work with one type of tensor. `adapter` comes from _frameworks.py. */
typedef struct wb_framework {
  PyTypeObject *type;
  PyObject *adapter;
  const dl_exchange *exchange;
  bool foreign;      /* known only through DLPack */
  bool tells_stream; /* through its exchange table */
  PyObject *objection, *autograd_objection, *empty_like, *increment_version; /* torch's, or null */
  wb_torch_layout layout;
  struct wb_framework *next;
} wb_framework;

typedef enum { WB_WRITABLE, WB_READ_ONLY, WB_UNTOLD } wb_access;

typedef struct {
  PyObject *object; /* null if absent */
  PyObject *keeper; /* what the call must release, if anything */
  const wb_framework *framework;
  void *data;
  int device_type, device_id;
  int dtype; /* 0 for one that no kernel takes */
  wb_access access;
  bool on_unknown_stream; /* its producer's later work is not queued behind the call */
  int rank;
  int64_t shape[WB_MAX_VIEW_RANK], strides[WB_MAX_VIEW_RANK];
} wb_view;

/* A dimension's value, and where it came from. */
typedef struct {
  const wb_tensor *source; /* null while unbound */
  const int64_t *starred;  /* the extents that `*name` stood for, or null */
  int starred_count;
} wb_dimension;

/* One Python call, on its way to being a struct of arguments. */
typedef struct {
  const wb_kernel *kernel;
  void *args;
  wb_view *views;           /* by tensor */
  wb_dimension *dimensions; /* by value */
  const wb_view *lead;      /* the first tensor passed, which decides framework and device */
} wb_binding;

/* An output or a workspace to allocate. */
typedef struct {
  int dtype, rank;
  int64_t shape[WB_MAX_VIEW_RANK + WB_MAX_RANK];
} wb_wanted;

static inline bool wb_will_allocate(const wb_binding *binding, int index) {
  const wb_tensor *tensor = &binding->kernel->tensors[index];
  return tensor->role == WB_OUT && !tensor->optional && !binding->views[index].object;
}

/* frameworks.c */
extern PyObject *wb_frameworks_module;
bool wb_read_view(const wb_kernel *kernel, const char *name, wb_view *view);
bool wb_check_writable(const wb_kernel *kernel, const char *name, const wb_view *view);
bool wb_current_stream(const wb_view *view, void **stream);
/* Takes what an adapter answered: None, or the rest of a sentence that starts with the name. */
bool wb_accept_or_raise(const wb_kernel *kernel, const char *name, PyObject *objection);

/* allocation.c */
bool wb_allocate(const wb_binding *binding, const wb_queue *queue, const char *name,
                 const wb_wanted *wanted, wb_view *view);

/* torch.c */
bool wb_init_torch(void);
bool wb_is_ordinary_torch(const wb_view *view);
bool wb_ask_torch(const wb_kernel *kernel, const char *name, const wb_view *view);
bool wb_check_ordinary_torch(const wb_kernel *kernel, const char *name, const wb_view *view);
bool wb_mark_written(const wb_view *view);

/* arguments.c */
bool wb_read_arguments(wb_binding *binding, PyObject *const *objects, Py_ssize_t positional,
                       PyObject *keywords);

/* tensors.c */
bool wb_bind_tensors(wb_binding *binding);
bool wb_check_tensors(const wb_binding *binding, const wb_call *call);
bool wb_allocate_output(wb_binding *binding, int index, const wb_queue *queue, const wb_call *call);
bool wb_is_empty(const wb_view *view);
bool wb_is_contiguous(const wb_view *view);
void wb_append_tuple(const int64_t *values, int count);

/* queue.c */
bool wb_make_queue(const wb_binding *binding, wb_queue *queue);
bool wb_check_place(const wb_binding *binding, const wb_view *view, const wb_queue *queue);
void wb_current_selection(wb_queue *queue);
bool wb_init_selection(void);
PyObject *wb_python_select(PyObject *module, PyObject *arguments);

/* call.c */
PyObject *wb_python_call(const wb_kernel *kernel, PyObject *const *objects, Py_ssize_t positional,
                         PyObject *keywords);
PyObject *wb_python_plan(PyObject *module, PyObject *const *objects, Py_ssize_t positional,
                         PyObject *keywords);

/* module.c */
extern PyMethodDef wb_python_methods[]; /* generated */
/* Each raises the thread's last error, and returns false. */
WB_COLD bool wb_raise(PyObject *type, const wb_kernel *kernel);
WB_COLD bool wb_raise_status(wb_status status, const wb_kernel *kernel);

#define WB_REFUSE(type, kernel, ...) \
  (wb_fail(WB_INVALID_ARGUMENT, __VA_ARGS__), wb_raise(PyExc_##type, kernel))
/* An interned string, made once: attribute lookups are quickest by those. */
#define WB_NAME(text)                                        \
  ({                                                         \
    static PyObject *name;                                   \
    name ? name : (name = PyUnicode_InternFromString(text)); \
  })
#define WB_CALL_METHOD(object, text, ...) \
  PyObject_CallMethodObjArgs(object, WB_NAME(text), __VA_ARGS__, NULL)
#define WB_METHOD(function) ((PyCFunction)(void (*)(void))(function))

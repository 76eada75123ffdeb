/* The tables that generated code fills in, and the state of one call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <model.h> /* generated: the dtypes and the limits */

enum { WB_NONE = -1 };
/* Each argument with its strides and its dimensions, each let, `repetition`, and a backend's own.
 */
enum { WB_MAX_PARAMETERS = WB_MAX_ITEMS * (3 + WB_MAX_RANK) + 2 };

/* These two enums and wb_queue mirror the public header's. */
typedef enum {
  WB_OK,
  WB_INVALID_ARGUMENT,
  WB_NO_VARIANT,
  WB_NO_CODE,
  WB_DRIVER_ERROR,
  WB_SIMULATOR_FAULT,
  WB_WRONG_TYPE, /* only of a call from a framework */
} wb_status;

typedef enum { WB_VENDOR_NVIDIA = 1, WB_VENDOR_AMD, WB_VENDOR_SIM } wb_vendor;

typedef struct __attribute__((may_alias)) {
  int32_t vendor;
  int32_t device; /* WB_NONE: the stream's, or else the current one */
  void *stream;
  const char *target;  /* forces a code object, or names the simulator */
  const char *variant; /* forces a variant whose label has these words */
} wb_queue;

typedef struct {
  const char *name;
  wb_vendor vendor;
  /* What rules see, and whose limits hold: for sim:gfx942, those of gfx942. */
  const char *real_name, *vendor_name;
  wb_vendor real_vendor;
  int warp_size;
  int64_t max_shared_bytes;
  bool checked; /* a simulator whose code reports every access */
  /* NVIDIA */
  int capability;
  char suffix;
  bool ptx, tegra;
  /* AMD */
  const char *processors; /* the ones that it runs on, between spaces */
  bool generic;
  char sramecc, xnack; /* '+', '-', or 0 for any */
} wb_target;

/* A value that a kernel's code holds in fewer than 64 bits. */
typedef struct {
  const char *value;
  const char *place; /* empty if the code could not be read */
  int bits;
  bool is_signed, is_exact;
} wb_narrowing;

struct wb_call;

/* The first member of each row of a kernel's table of variants. */
typedef struct {
  const char *label;
  const char *symbol;
  uint64_t choices; /* a bit for each value of each wb_axis that it serves */
  int case_index;
  int first_entry; /* its steps' functions are numbered from here */
  int part;        /* of its wb_code */
  wb_status (*check_narrowing)(const void *args, const struct wb_call *call); /* or null */
} wb_variant;

/* One code object. A kernel with many variants has several for each target. */
typedef struct {
  const uint8_t *packed;
  size_t packed_size, size;
} wb_part;

/* One kernel's code for one target. */
typedef struct {
  int warp_size; /* as the kernel's rules mean it: `logical_warp`, else the target's */
  int variant_count, entry_count, part_count;
  int plain_count; /* the variants after these run only if they are forced, or `find_tuned` says */
  const void *variants;
  /* Null if it has no rules, and gives null if none applies. */
  const wb_variant *(*find_tuned)(const void *args, const wb_variant *untuned,
                                  struct wb_call *call);
  const wb_part *parts;
  const char *least_driver; /* null for a simulator's code, and where there is none */
  void (*const *simulated)(void **params);
} wb_code;

typedef struct {
  int32_t dtype;
  int64_t extents[WB_MAX_RANK];
} wb_shape;

typedef struct {
  int64_t grid[3], block[3], shared_bytes;
  int64_t max_threads, repeats;
  bool skipped;
} wb_geometry;

typedef struct wb_call {
  /* What rules read, beside the arguments and the variant. */
  const wb_target *target;
  int64_t warp_size, multiprocessors, max_shared_bytes;
  /* The rule being computed, and the first fault in any. */
  const char *rule, *fault, *faulty_rule;
  /* What rules write. */
  wb_shape shapes[WB_MAX_ITEMS];
  int64_t lets[WB_MAX_ITEMS];
  wb_geometry launches[WB_MAX_ITEMS];
  /* The dispatcher's own. */
  struct wb_device *device;
  bool device_is_current;
  struct wb_module *module;
  const wb_variant *variant;
  const struct wb_case *chosen;
  struct wb_function *functions; /* of the variant's steps */
  uint64_t choices;
  int64_t bytes[WB_MAX_ITEMS];
  void *scratch[WB_MAX_ITEMS];
  size_t workspace_bytes;
  int64_t repetition; /* of the step being launched */
} wb_call;

/* Offsets below are into the kernel's struct of arguments, unless they say otherwise. */

/* A scalar argument or a dimension. */
typedef struct {
  const char *name;
  wb_dtype dtype;
  int offset;
  const void *default_value;
} wb_value;

/* An axis that the arguments choose. A scalar's has one more bit, for any other value. */
typedef struct {
  const char *name;
  wb_dtype scalar_dtype; /* 0 for a dtype axis */
  int offset, first_bit, count;
  const int64_t *values;
  const char *const *words; /* if a word chooses it: the values are then 1, 2 and so on */
  int default_word;         /* 0 for none */
} wb_axis;

typedef struct {
  const char *text;
  int dimension; /* the wb_value that it binds, or WB_NONE for one that is only checked */
} wb_extent;

typedef enum { WB_IN, WB_OUT, WB_INOUT, WB_SCRATCH } wb_role;

typedef struct {
  const char *name, *declaration;
  wb_role role;
  bool optional, strided, zeroed, restricted, is_list;
  int axis; /* the wb_axis that its dtype chooses, or WB_NONE */
  int rank, star;
  const wb_extent *shape;
  int offset, stride_offset, given_offset;
} wb_tensor;

/* Where a parameter of the device function comes from. */
typedef struct {
  bool in_call; /* the offset is into wb_call */
  int offset;
} wb_parameter;

typedef struct wb_case {
  const char *run_if;
  bool (*fits)(const void *args, const wb_variant *variant, wb_call *call);
  /* Returns false if a requirement, left in call->rule, does not hold. */
  bool (*configure)(const void *args, const wb_variant *variant, wb_call *call);
  int step_count, parameter_count;
  const char *const *steps;
  const wb_parameter *parameters;
  /* With lists: which parameters differ between items, and how many do. Each has 8 bytes. */
  const bool *is_per_item;
  int item_words;
} wb_case;

/* The classes of model/spec/arguments.py. python/arguments.c and torch/stack.c bind each. */
typedef enum { WB_TENSOR, WB_SCALAR, WB_WORD } wb_kind;

/* An argument of the Python function. */
typedef struct {
  wb_kind kind;
  int index; /* among the tensors, the values or the axes */
} wb_argument;

typedef struct {
  const char *name;
  int index;
  size_t args_size, variant_size;
  int tensor_count, value_count, axis_count;
  int argument_count, positional_count;
  const wb_tensor *tensors;
  const wb_value *values; /* scalars, then dimensions */
  const wb_axis *axes;
  const wb_argument *arguments;
  bool is_tuned;                                           /* on any target */
  int most_item_words;                                     /* of any case; 0 unless it has lists */
  void (*compute_shapes)(const void *args, wb_call *call); /* of all but scratch */
  const wb_case *cases;
  const wb_code *codes; /* one for each of the library's targets */
  int workspace_offset; /* of the pointer, which its size follows; or WB_NONE */
} wb_kernel;

/* A target that covers several processors, as advice. */
typedef struct {
  const char *name;
  const char *processors; /* between spaces */
} wb_family;

typedef struct {
  const char *name;
  int target_count, kernel_count;
  const wb_target *targets;
  const wb_family *families; /* ends with a null name */
  const wb_kernel *const *kernels;
  const struct wb_backend *simulator;
} wb_library;

extern const wb_library wb_this_library; /* generated */

static inline const wb_kernel *wb_kernel_named(const char *name) {
  for (int i = 0; i < wb_this_library.kernel_count; i++)
    if (!__builtin_strcmp(wb_this_library.kernels[i]->name, name))
      return wb_this_library.kernels[i];
  return NULL;
}

static inline int64_t wb_sizeof(int64_t dtype) { return wb_dtypes[dtype].size; }
static inline bool wb_is_signed(int64_t dtype) { return wb_dtypes[dtype].encoding == WB_AS_INT; }
static inline bool wb_is_bool(int64_t dtype) { return wb_dtypes[dtype].encoding == WB_AS_BOOL; }
static inline bool wb_is_float(int64_t dtype) { return wb_dtypes[dtype].overflow > 0; }

static inline const char *wb_dtype_name(int64_t dtype) {
  return wb_dtypes[dtype > 0 && dtype < WB_DTYPES_END ? dtype : 0].name;
}

#define WB_FOLDED static inline __attribute__((always_inline))
#define WB_FIELD(type, args, offset) (*(type *)((char *)(args) + (offset)))

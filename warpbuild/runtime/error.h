/* Each thread's last error message. */
#pragma once

#include "tables.h"

#define WB_COLD __attribute__((cold, noinline))
#define WB_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define WB_TRY(expression)                              \
  do {                                                  \
    const wb_status wb_tried = (expression);            \
    if (__builtin_expect(wb_tried, 0)) return wb_tried; \
  } while (0)

/* Starts a new message, and returns `status`. */
WB_COLD WB_PRINTF(2) wb_status wb_fail(wb_status status, const char *format, ...);
WB_COLD WB_PRINTF(1) void wb_append(const char *format, ...);
/* Puts "<name>: " before the message. */
WB_COLD wb_status wb_blame(wb_status status, const char *name);
const char *wb_last_error(void);

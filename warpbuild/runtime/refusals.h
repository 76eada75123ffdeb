/* The messages of calls that fail a check. They are built out of line, at no cost to a good call.
 */
#pragma once

#include "error.h"

WB_COLD wb_status wb_report_fault(const wb_kernel *kernel, const void *args, const wb_call *call);
WB_COLD wb_status wb_refuse_dtype(const wb_axis *axis, int64_t dtype);
WB_COLD wb_status wb_refuse_geometry(const wb_call *call, const char *step, const char *what,
                                     int axis, int64_t value, int64_t least, int64_t most);
WB_COLD wb_status wb_refuse_variants(const wb_kernel *kernel, const void *args, const char *forced,
                                     const wb_call *call);
WB_COLD wb_status wb_refuse_requirement(const wb_kernel *kernel, const void *args,
                                        const wb_call *call);
WB_COLD wb_status wb_refuse_narrowing(const wb_kernel *kernel, const void *args, double value,
                                      const wb_narrowing *narrowing);

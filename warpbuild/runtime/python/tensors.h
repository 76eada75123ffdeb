/* Binds dtypes, dimensions and strides from the tensors passed, and checks them. */
#pragma once

#include "binding.h"

bool wb_bind_tensors(wb_binding *binding);
bool wb_check_tensors(const wb_binding *binding, const wb_call *call);
bool wb_allocate_output(wb_binding *binding, int index, const wb_queue *queue, const wb_call *call);

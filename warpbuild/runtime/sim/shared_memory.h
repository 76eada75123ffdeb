/* A block's shared memory.
 *
 * Kernels are compiled with `__shared__` as `thread_local` and with emulated TLS, so each such
 * variable becomes a descriptor and a call that asks for its address. The build renames that call
 * to wb_sim_shared, and the descriptor of every `extern __shared__` array to wb_sim_dynamic_shared.
 */
#pragma once

#include "arena.h"

#pragma GCC visibility push(hidden)

void *wb_sim_shared(const wb_sim_variable *variable);

#pragma GCC visibility pop

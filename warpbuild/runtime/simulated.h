/* The simulators, as a backend with one device for each.
 * sim32 and sim64 have both vendors' limits. */
#pragma once

#include "backend.h"

extern const wb_backend wb_simulator_backend;

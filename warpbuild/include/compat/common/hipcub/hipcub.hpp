// Here hipcub is another name for cub.
#pragma once

#include <wb/compat/cub.h>
#include <cub/cub.cuh>

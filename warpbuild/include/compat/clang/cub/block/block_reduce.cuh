// CUB, for the targets that its own headers do not serve.
#pragma once

#include <wb/compat/cub_scans.h>

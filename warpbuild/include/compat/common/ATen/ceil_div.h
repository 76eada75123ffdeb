// It comes with acc_type.
#pragma once

#include <ATen/AccumulateType.h>

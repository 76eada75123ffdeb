// NVRTC has no standard library; libcu++ stands in.
#pragma once

#include <cstddef>

// The device header already declares what a kernel can use from this header.
#pragma once

#include <wb/device.h>

// HIP's headers, with the names that hold from ROCm 5 on.
#pragma once

#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#undef hipGetDeviceProperties
using Properties = hipDeviceProp_tR0000;
extern "C" hipError_t hipGetDeviceProperties(Properties*, int);
#else
using Properties = hipDeviceProp_t;
#endif

// ROCm 7 added a `const`.
#if HIP_VERSION_MAJOR >= 7
using Texts = const char* const*;
#else
using Texts = const char**;
#endif

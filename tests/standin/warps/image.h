// What the stand-in for NVRTC makes, and the driver loads: this mark, the GPU's name and a line end, and the source.
#pragma once

#define SOURCE_MARK "CUDA C for "

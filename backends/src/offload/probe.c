
// Each library is asked by itself, since a runtime turns to the host in silence where it finds no code for the device.

#ifdef _OPENMP
#include <omp.h>
#else
#include <openacc.h>
#endif

const char crossflop_compiler[] = __VERSION__;

#ifndef CROSSFLOP_LANE_BYTES
#define CROSSFLOP_LANE_BYTES 0
#endif
const unsigned long long crossflop_lane_bytes = CROSSFLOP_LANE_BYTES;

int crossflop_is_on_host(int device) {
    int is_on_host = 1;
#ifdef _OPENMP
#pragma omp target device(device) map(tofrom : is_on_host)
    is_on_host = omp_is_initial_device();
#else
#pragma acc parallel num_gangs(1) copy(is_on_host)
    is_on_host = acc_on_device(acc_device_host);
#endif
    return is_on_host;
}

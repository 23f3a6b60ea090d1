// NVML. It has no function that changes a setting, so a call to one would fail.
#include <nvml.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "standin.h"

nvmlReturn_t nvmlInit() { return has("no-nvml") ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS; }
nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char* address, nvmlDevice_t* device) {
    *device = reinterpret_cast<nvmlDevice_t>(&card);
    return strcasecmp(address, "fafe:00:00.0") == 0 ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t, nvmlClockType_t, unsigned* megahertz) {
    return *megahertz = Card::TOP_MEGAHERTZ, NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t, nvmlClockType_t which, unsigned* megahertz) {
    return *megahertz = which == NVML_CLOCK_MEM ? 10 : card.megahertz, NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t, unsigned long long* reasons) {
    const auto cause = has("hot") ? nvmlClocksEventReasonSwThermalSlowdown : nvmlClocksEventReasonSwPowerCap;
    return *reasons = card.megahertz < Card::TOP_MEGAHERTZ ? cause : 0, NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned* celsius) {
    return *celsius = 61, NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t, unsigned* milliwatts) { return *milliwatts = 150'500, NVML_SUCCESS; }

// Each kernel takes 8 mJ.
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t, unsigned long long* millijoules) {
    return *millijoules = 5'000'000 + 8 * card.kernels, NVML_SUCCESS;
}

// The card starts with 7 errors of each kind. A quirk adds 2 with the first kernel.
nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t, nvmlMemoryErrorType_t kind, nvmlEccCounterType_t,
                                         unsigned long long* errors) {
    const bool is_ailing = has(kind == NVML_MEMORY_ERROR_TYPE_CORRECTED ? "corrected" : "uncorrected");
    return *errors = is_ailing && card.kernels > 0 ? 9 : 7, NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t, unsigned* count, nvmlProcessInfo_t* processes) {
    std::vector<nvmlProcessInfo_t> all;
    if (has("shared")) all.push_back({1, 0, 0, 0});
    if (card.is_open) all.push_back({has("container") ? 5'000'000u : unsigned(getpid()), 0, 0, 0});
    const bool fits = all.size() <= *count;
    if (fits) std::copy(all.begin(), all.end(), processes);
    return *count = all.size(), fits ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t, nvmlUtilization_t* percent) {
    return *percent = {has("busy") ? 80u : 0u, 0}, NVML_SUCCESS;
}

// PCI Express 4.0, in a slot of 16 lanes of which 8 came up.
nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t, unsigned* generation) {
    return *generation = 4, has("linked") ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t, unsigned* lanes) { return *lanes = 16, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t, unsigned* lanes) { return *lanes = 8, NVML_SUCCESS; }

// The NVRTC of the made-up card whose warps are emulated. Its image is the source, which the driver then compiles.
#include <nvrtc.h>

#include <cstring>
#include <string>

#include "image.h"

struct _nvrtcProgram {
    std::string image;
};

const char* nvrtcGetErrorString(nvrtcResult) { return "made up"; }
nvrtcResult nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 99, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return *count = 2, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetSupportedArchs(int* all) { return all[0] = 80, all[1] = 90, NVRTC_SUCCESS; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int, const char* const*,
                               const char* const*) {
    return *program = new _nvrtcProgram{source}, NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) { return delete *program, NVRTC_SUCCESS; }

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
    constexpr char TARGET[] = "--gpu-architecture=";
    for (int at = 0; at < count; at++) {
        if (strncmp(options[at], TARGET, strlen(TARGET)) != 0) continue;
        program->image = SOURCE_MARK + std::string(options[at] + strlen(TARGET)) + "\n" + program->image;
        return NVRTC_SUCCESS;
    }
    return NVRTC_ERROR_INVALID_OPTION;
}

// With no lowered name, crossflop asks the driver for the expression itself.
nvrtcResult nvrtcAddNameExpression(nvrtcProgram, const char*) { return NVRTC_SUCCESS; }
nvrtcResult nvrtcGetLoweredName(nvrtcProgram, const char*, const char** name) { return *name = "", NVRTC_SUCCESS; }

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram, size_t* bytes) { return *bytes = 0, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram, char*) { return NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes) {
    return *bytes = program->image.size(), NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) { return program->image.copy(image, -1), NVRTC_SUCCESS; }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram, size_t*) { return NVRTC_ERROR_INVALID_PROGRAM; }
nvrtcResult nvrtcGetPTX(nvrtcProgram, char*) { return NVRTC_ERROR_INVALID_PROGRAM; }

// hiprtc, forwarded to NVRTC, with `prelude.h` in front of each source. The two number their errors alike.
#include <nvrtc.h>

#include <string>
#include <vector>

#include "../standin/hip_api.h"

using std::string;

asm(".pushsection .rodata\nprelude: .incbin \"prelude.h\"\n.byte 0\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const char prelude[];

namespace {

hiprtcResult hip(nvrtcResult status) { return hiprtcResult(status); }

string replaced(string text, const string& from, const string& to) {
    for (size_t at = 0; (at = text.find(from, at)) != string::npos; at += to.size()) text.replace(at, from.size(), to);
    return text;
}

}  // namespace

const char* hiprtcGetErrorString(hiprtcResult status) { return nvrtcGetErrorString(nvrtcResult(status)); }
hiprtcResult hiprtcVersion(int* major, int* minor) { return hip(nvrtcVersion(major, minor)); }

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char* name, int headers, Texts texts,
                                 Texts names) {
    // Assembly's letter for a register is another.
    const string whole = prelude + replaced(source, "\"+v\"", "\"+r\"");
    return hip(nvrtcCreateProgram((nvrtcProgram*)program, whole.c_str(), name, headers, texts, names));
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, Texts options) {
    std::vector<string> kept;
    for (const string& option : std::vector<string>(options, options + count))
        if (option != "-O3" && option != "-munsafe-fp-atomics") kept.push_back(replaced(option, "--offload-arch=gfx11_on_", "-arch="));
    std::vector<const char*> pointers;
    for (const string& option : kept) pointers.push_back(option.c_str());
    return hip(nvrtcCompileProgram(nvrtcProgram(program), pointers.size(), pointers.data()));
}

hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char* expression) {
    return hip(nvrtcAddNameExpression(nvrtcProgram(program), expression));
}

hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char* expression, const char** name) {
    return hip(nvrtcGetLoweredName(nvrtcProgram(program), expression, name));
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) { return hip(nvrtcDestroyProgram((nvrtcProgram*)program)); }
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t* bytes) { return hip(nvrtcGetProgramLogSize(nvrtcProgram(program), bytes)); }
hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) { return hip(nvrtcGetProgramLog(nvrtcProgram(program), log)); }
hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* bytes) { return hip(nvrtcGetCUBINSize(nvrtcProgram(program), bytes)); }
hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) { return hip(nvrtcGetCUBIN(nvrtcProgram(program), code)); }

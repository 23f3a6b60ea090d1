// The made-up AMD card's hiprtc. It compiles for the host, with g++ and the `wavefront.h` in the folder STANDIN_SOURCES.
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <vector>

#include "quirks.h"
#include "code_object.h"
#include "hip_api.h"

using std::string;

struct _hiprtcProgram {
    string source, runtime_header, expression, log, code;
};

namespace {

constexpr char LOWERED[] = "_Zlowered", TARGET[] = "--offload-arch=";

string contents(const string& file) { return (std::ostringstream() << std::ifstream(file).rdbuf()).str(); }

// Those that are written as the translator writes them.
std::vector<string> plain_kernels(const string& source) {
    const string head = "extern \"C\" __global__ void __launch_bounds__(";
    std::vector<string> names;
    for (size_t at = 0; (at = source.find(head, at)) != string::npos;) {
        at = source.find(')', at) + 2;
        names.push_back(source.substr(at, source.find('(', at) - at));
    }
    return names;
}

string exports(const _hiprtcProgram& program) {
    const auto line = [](const string& name, const string& entry) {
        return "\nWAVEFRONT_KERNEL(" KERNEL_PREFIX + name + ", " + entry + ")\n";
    };
    if (!program.expression.empty()) return line(LOWERED, program.expression);
    string lines;
    for (const string& name : plain_kernels(program.source)) lines += line(name, name);
    return lines;
}

}  // namespace

const char* hiprtcGetErrorString(hiprtcResult) { return "made up"; }
hiprtcResult hiprtcVersion(int* major, int* minor) { return *major = 9, *minor = 0, HIPRTC_SUCCESS; }

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char*, int headers, Texts texts,
                                 Texts names) {
    *program = new _hiprtcProgram{source, {}, {}, {}, {}};
    if (headers == 1 && names[0] == string("hip/hip_runtime.h")) (*program)->runtime_header = texts[0];
    return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) { return delete *program, HIPRTC_SUCCESS; }

hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char* expression) {
    return program->expression = expression, HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, Texts options) {
    string arch, includes, folder = "/tmp/standin-hiprtc-XXXXXX";
    for (const string& option : std::vector<string>(options, options + count)) {
        if (option.rfind(TARGET, 0) == 0) arch = option.substr(strlen(TARGET));
        if (option.rfind("-I", 0) == 0) includes += " '" + option + "'";
    }
    if (arch.rfind("gfx", 0) != 0 || !mkdtemp(folder.data())) return HIPRTC_ERROR_INVALID_OPTION;
    if (has("verbose")) note("compiling for " + arch);
    mkdir((folder + "/hip").c_str(), 0700);
    if (!program->runtime_header.empty()) std::ofstream(folder + "/hip/hip_runtime.h") << program->runtime_header;
    std::ofstream(folder + "/k.hip") << program->source << exports(*program);
    const string command =
        "g++ -std=c++17 -O0 -w -shared -fPIC -nostdlib -fno-exceptions -fno-strict-aliasing -pipe '-Dwall_clock64()=0'"
        " -include '" STANDIN_SOURCES "/wavefront.h' -D__" + arch + "__ -DWAVEFRONT_SIZE=" + (arch[3] == '1' ? "32" : "64") +
        " -I" + folder + includes + " -x c++ " + folder + "/k.hip -o " + folder + "/k.so -lm -lc -lgcc 2>" + folder + "/log";
    const bool has_failed = system(command.c_str());
    const string library = contents(folder + "/k.so");
    CodeObject head = {{}, library.size()};
    arch.copy(head.arch, sizeof head.arch - 1);
    program->code = string((char*)&head, sizeof head) + library;
    program->log = contents(folder + "/log");
    for (const char* file : {"/hip/hip_runtime.h", "/hip", "/k.hip", "/k.so", "/log", ""}) remove((folder + file).c_str());
    return has_failed ? HIPRTC_ERROR_COMPILATION : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetLoweredName(hiprtcProgram, const char*, const char** name) { return *name = LOWERED, HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t* bytes) { return *bytes = program->log.size(), HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) { return program->log.copy(log, -1), HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* bytes) { return *bytes = program->code.size(), HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) { return program->code.copy(code, -1), HIPRTC_SUCCESS; }

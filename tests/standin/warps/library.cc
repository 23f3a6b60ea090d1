// Emulated NVIDIA warps: compiles CUDA C with g++, runs it on the fibers of `grid.cc`, and interprets its inline PTX.
//
// A launch fails at the first of these, with the lines of the source that led there:
// - an access that is misaligned, or outside every buffer and shared variable, or that races in shared memory;
// - an access to what a `cp.async` writes, before its own thread's wait and a barrier;
// - a write to what a `wgmma` reads, before its wait and a barrier, or with no `fence.proxy.async` after it;
// - an instruction that only some of a warp or a warpgroup run, or on whose descriptors they disagree;
// - an instruction that is not known here, or that the GPU does not have.
//
// Shared memory starts as NaNs, and so do the sums of a running `wgmma`. Races in global memory are not looked for.
// The parts are headers, so that the standard library's are read once.

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/mman.h>
#include <unistd.h>

#include <mutex>

#include "../grid.cc"
#include "assembly.h"

namespace warps {
namespace {

using std::string;

constexpr char FILE_NAME[] = "translation.cu";

// A file in memory, by a path that a child process can open. It stays open, so no later library gets its name.
string new_file(const string& contents = "") {
    const int file = memfd_create("warps", MFD_CLOEXEC);
    if (write(file, contents.data(), contents.size()) < 0) abort();
    return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file);
}

// Whether the command succeeds. `output` gets all that it prints.
bool shell(const string& command, string& output) {
    FILE* pipe = popen((command + " 2>&1").c_str(), "r");
    char block[4096];
    output.clear();
    for (size_t bytes; (bytes = fread(block, 1, sizeof block, pipe));) output.append(block, bytes);
    return pclose(pipe) == 0;
}

string source_line(unsigned number) {
    const string& text = kernel->source;
    size_t at = 0;
    while (--number && at < text.size()) at = std::min(text.find('\n', at), text.size() - 1) + 1;
    return source::trimmed(text.substr(at, text.find('\n', at) - at)).substr(0, 200);
}

// The lines of the source that the running thread is in, from the innermost out.
string call_chain() {
    void* returns[64];
    string addresses, places, chain;
    for (int at = 0, count = backtrace(returns, 64); at < count; at++) {
        char offset[24];
        snprintf(offset, sizeof offset, " %tx", (char*)returns[at] - 1 - kernel->start);
        if (returns[at] >= kernel->start && returns[at] < kernel->end) addresses += offset;
    }
    if (addresses.empty()) return "";
    shell("addr2line -e " + kernel->library + addresses, places);
    for (size_t at = 0; (at = places.find(FILE_NAME, at)) != string::npos;) {
        const unsigned number = atoi(&places[at += sizeof FILE_NAME]);
        chain += "\n  line " + std::to_string(number) + ": " + source_line(number);
    }
    return "\n  in thread " + std::to_string(thread_number()) + chain;
}

void begin_block() {
    for (const Variable& it : variables) reset(it);
    copies::reset(), wgmma::reset();
    now = last_barrier = 1;
    std::fill_n(last_meeting, MOST_WARPS, 0);
}

void pass_barrier() {
    wgmma::at_barrier();
    last_barrier = ++now;
}

}  // namespace

void fail(const char* format, ...) {
    static string message;
    char what[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(what, sizeof what, format, values);
    va_end(values);
    const auto [x, y, z] = thread->workgroup;
    message = what + (", in block (" + std::to_string(x) + ", " + std::to_string(y) + ", " + std::to_string(z) + ")");
    message += call_chain();
    wavefront::stop(message.c_str());
}

const Kernel* compile(const string& source, const string& entry, const string& arch, string& log) {
    Dl_info self;
    dladdr((void*)&compile, &self);
    const string exports = "#pragma GCC visibility push(default)\n"
                           "extern \"C\" void body(void** arguments) { warps::call(" + entry + ", arguments); }\n"
                           "extern \"C\" char _end[]; char* image_end = _end;\n";
    const string whole = "#line 1 \"" + string(FILE_NAME) + "\"\n" + source + "\n#line 1 \"exports\"\n" + exports;
    const string gcc = "g++ -std=c++17 -w -pipe ", library = new_file();
    if (!shell(gcc + "-E -include '" WARPS_SOURCES "/prelude.h' -x c++ " + new_file(whole), log)) return nullptr;
    // Lanes are ordered by their return addresses, which needs -O0. addr2line mixes up the files of DWARF 5.
    const string flags = "-O0 -gdwarf-4 -g1 -shared -fPIC -nostdlib -fvisibility=hidden -fno-exceptions "
                         "-fsanitize=kernel-address --param asan-instrumentation-with-call-threshold=0 "
                         "--param asan-stack=0 --param asan-globals=0 ";
    const string files = "-x c++-cpp-output " + new_file(source::rewritten(log)) + " -x none '" + self.dli_fname + "'";
    if (!shell(gcc + flags + files + " -o " + library, log)) return nullptr;
    void* loaded = dlopen(library.c_str(), RTLD_NOW);
    if (!loaded) return log = dlerror(), nullptr;
    void* body = dlsym(loaded, "body");
    dladdr(body, &self);
    const char *start = (char*)self.dli_fbase, *end = *(char**)dlsym(loaded, "image_end");
    return new Kernel{(void (*)(void**))body, source, arch, library, start, end};
}

string run(const Kernel& compiled, const Launch& given) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    kernel = &compiled, launch = &given;
    if (FIRST_ADDRESS + given.shared_bytes > ADDRESSES) return "the launch asks for too much shared memory";
    variables = {{"the dynamic memory", FIRST_ADDRESS, given.shared_bytes}};
    assembly::statements.clear(), wgmma::reset();
    const wavefront::Observer observer = {begin_block, pass_barrier, wgmma::at_end, given.starts_backwards};
    const wavefront::Kernel lanes = {compiled.body, LANES, &thread, &scheduler, 0, nullptr, nullptr};
    const char* fault = wavefront::run(lanes, given.grid, given.block, given.arguments, &observer);
    thread = nullptr;
    return fault ? fault : "";
}

}  // namespace warps

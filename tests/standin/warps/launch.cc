// Runs one kernel on the emulated warps, in a process of its own:
//
//   launch SOURCE ENTRY ARCH GRID_X GRID_Y GRID_Z BLOCK_X BLOCK_Y BLOCK_Z SHARED_BYTES [buffer FILE | value FILE]...
//
// A buffer's file is replaced by what the kernel leaves in it. The exit status is 1 for a fault, and 2 if the source
// does not compile. A grid of one block runs twice, so that its warps too have both orders.
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "warps.h"

namespace {

// A kernel that has used so much processor time will never end.
constexpr unsigned MOST_SECONDS = 10;
// As `cuMemAlloc` has.
constexpr size_t ALIGNMENT = 256;

struct Contents {
    char* start;
    size_t bytes;
};

[[noreturn]] void end(int status, const char* why) { fprintf(stderr, "%s\n", why), exit(status); }

// A gap follows the contents, so that a small overrun does not land in another buffer.
Contents read_file(const char* path) {
    FILE* file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) end(2, path);
    const size_t bytes = ftell(file);
    char* start = (char*)aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 4096) * ALIGNMENT);
    rewind(file);
    if (fread(start, 1, bytes, file) != bytes) end(2, path);
    return fclose(file), Contents{start, bytes};
}

}  // namespace

int main(int count, char** words) {
    constexpr int FIRST_ARGUMENT = 11;
    if (count < FIRST_ARGUMENT) end(2, "the head of launch.cc lists the arguments");
    const rlimit patience = {MOST_SECONDS, MOST_SECONDS};
    setrlimit(RLIMIT_CPU, &patience);
    const Contents source = read_file(words[1]);
    std::string log;
    const warps::Kernel* kernel = warps::compile({source.start, source.bytes}, words[2], words[3], log);
    if (!kernel) end(2, log.c_str());

    const auto number = [&](int at) { return unsigned(atoi(words[at])); };
    const wavefront::Size grid = {number(4), number(5), number(6)}, block = {number(7), number(8), number(9)};
    const int runs = grid.x * grid.y * grid.z == 1 ? 2 : 1;
    warps::Launch launches[2];
    std::vector<const char*> files;
    for (int run = 0; run < runs; run++) {
        warps::Launch& launch = launches[run] = {grid, block, number(10), new void*[count], {}, run == 1};
        for (int at = FIRST_ARGUMENT; at + 1 < count; at += 2) {
            const auto [start, bytes] = read_file(words[at + 1]);
            const bool is_buffer = strcmp(words[at], "buffer") == 0;
            launch.arguments[(at - FIRST_ARGUMENT) / 2] = is_buffer ? (void*)new char*(start) : start;
            if (is_buffer) launch.buffers.push_back({start, bytes}), files.push_back(words[at + 1]);
        }
        if (const std::string fault = warps::run(*kernel, launch); !fault.empty()) end(1, fault.c_str());
    }
    for (size_t at = 0; at < launches[0].buffers.size(); at++) {
        const auto [start, bytes] = launches[0].buffers[at];
        if (memcmp(start, launches[runs - 1].buffers[at].start, bytes))
            end(1, "the results depend on the order of the warps");
        FILE* file = fopen(files[at], "wb");
        if (!file || fwrite(start, 1, bytes, file) != bytes || fclose(file)) end(2, files[at]);
    }
}

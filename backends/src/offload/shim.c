
// One interface to either API's runtime, built by the compiler that builds the kernels. It follows the probe, and a
// definition of DEVICE_TYPE for OpenACC. A copy gives 0 if it worked.

typedef unsigned u32;
typedef unsigned long long u64;

#if defined __clang__ || defined __NVCOMPILER
const int crossflop_is_gcc = 0;
#else
const int crossflop_is_gcc = 1;
#endif

#ifdef ONE_THREAD_TEAMS
const int crossflop_has_one_thread_teams = 1;
#else
const int crossflop_has_one_thread_teams = 0;
#endif

#ifdef _OPENMP

int crossflop_count(void) { return omp_get_num_devices(); }

int crossflop_host(void) { return omp_get_initial_device(); }

void crossflop_enter(int device) {}

void* crossflop_alloc(int device, u64 bytes) { return omp_target_alloc(bytes, device); }

void crossflop_free(int device, void* memory) { omp_target_free(memory, device); }

int crossflop_upload(int device, void* to, void* from, u64 bytes) {
    return omp_target_memcpy(to, from, bytes, 0, 0, device, omp_get_initial_device());
}

int crossflop_download(int device, void* to, void* from, u64 bytes) {
    return omp_target_memcpy(to, from, bytes, 0, 0, omp_get_initial_device(), device);
}

int crossflop_copy(int device, u32 teams, void* to, void* from, u64 bytes) {
    return omp_target_memcpy(to, from, bytes, 0, 0, device, device);
}

// A fill is launched as the kernels are, or libgomp would free their stacks.
static struct Fill {
    u32* to;
    u64 words;
    u32 even, odd;
} fill;
#pragma omp declare target(fill)

void crossflop_fill(int device, u32 teams, u32* to, u64 words, u32 even, u32 odd) {
    fill = (struct Fill){to, words, even, odd};
#pragma omp target update device(device) to(fill)
#ifdef ONE_THREAD_TEAMS
#pragma omp target device(device) thread_limit(1)
#pragma omp teams distribute simd
#elif defined __clang__ || defined __NVCOMPILER
#pragma omp target teams distribute parallel for simd device(device)
#else
#pragma omp target teams distribute parallel for simd device(device) num_teams((teams + 7) / 8) thread_limit(8)
#endif
    for (u64 i = 0; i < fill.words; i++) fill.to[i] = i % 2 ? fill.odd : fill.even;
}

#else

int crossflop_count(void) { return acc_get_num_devices(DEVICE_TYPE); }

int crossflop_host(void) { return 0; }

void crossflop_enter(int device) { acc_set_device_num(device, DEVICE_TYPE); }

void* crossflop_alloc(int device, u64 bytes) { return acc_malloc(bytes); }

void crossflop_free(int device, void* memory) { acc_free(memory); }

int crossflop_upload(int device, void* to, void* from, u64 bytes) {
    acc_memcpy_to_device(to, from, bytes);
    return 0;
}

int crossflop_download(int device, void* to, void* from, u64 bytes) {
    acc_memcpy_from_device(to, from, bytes);
    return 0;
}

// GCC's runtime lacks acc_memcpy_device.
int crossflop_copy(int device, u32 teams, u32* to, u32* from, u64 bytes) {
#pragma acc parallel loop gang vector independent num_gangs(teams) deviceptr(to, from)
    for (u64 i = 0; i < bytes / 4; i++) to[i] = from[i];
    return 0;
}

void crossflop_fill(int device, u32 teams, u32* to, u64 words, u32 even, u32 odd) {
#pragma acc parallel loop gang vector independent num_gangs(teams) deviceptr(to)
    for (u64 i = 0; i < words; i++) to[i] = i % 2 ? odd : even;
}

#endif

// A profiler that takes NVTX ranges, as ncu and nsys do, and ROCTx ranges, as rocprof does.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "standin.h"

static int push(const char* name) { return note("push " + std::string(name)), 0; }
static int pop() { return note("pop"), 0; }

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t exported) {
    const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(exported(NVTX_ETID_CALLBACKS));
    const auto* version = static_cast<const NvtxExportTableVersionInfo*>(exported(NVTX_ETID_VERSIONINFO));
    NvtxFunctionTable table;
    unsigned size;
    if (callbacks->struct_size != sizeof *callbacks || version->struct_size != sizeof *version) return 0;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size) || size != NVTX_CBID_CORE_SIZE) return 0;
    version->SetInjectionNvtxVersion(NVTX_VERSION);
    *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
    *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
    return 1;
}

extern "C" int roctxRangePushA(const char* name) { return push(name); }
extern "C" int roctxRangePop() { return pop(); }

// A cuDNN that tells its version, and has no kernels for the made-up card.
#include <cstdio>

#define REFUSES(function) int function() { return NOT_SUPPORTED_ARCH_MISMATCH; }

constexpr int NOT_SUPPORTED_ARCH_MISMATCH = 3007;

extern "C" {
int cudnnGetProperty(int part, int* value) { return *value = part == 0 ? 9 : 7, 0; }
void cudnnGetLastErrorString(char* message, size_t room) { snprintf(message, room, "Error: ARCH_MISMATCH; Reason: a made-up card\nError: more"); }
REFUSES(cudnnCreate)
REFUSES(cudnnDestroy)
REFUSES(cudnnSetStream)
REFUSES(cudnnBackendCreateDescriptor)
REFUSES(cudnnBackendDestroyDescriptor)
REFUSES(cudnnBackendSetAttribute)
REFUSES(cudnnBackendGetAttribute)
REFUSES(cudnnBackendFinalize)
REFUSES(cudnnBackendExecute)
}

// Keeps a stream busy until the host sets a flag, or until `patience` ticks of the steady clock have passed.

extern "C" __global__ void __launch_bounds__(1) hold(const volatile unsigned* flag, long long patience) {
    const long long deadline = wall_clock64() + patience;
    while (*flag == 0 && wall_clock64() < deadline) {}
}

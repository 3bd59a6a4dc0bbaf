// The options of jemalloc in our programs. `MALLOC_CONF` overrides them.

// By default it gives buffers of 8 MiB or more back to the kernel at once. The pages of data files
// are about that size, and faulting each in afresh costs as much as decoding it.
//
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): jemalloc declares it so.
const char* malloc_conf = "oversize_threshold:16777216";

// Debian's Abseil is not instrumented, so ThreadSanitizer cannot see the count that lets threads
// share one error. This stands in for the function that lowers it.
#ifdef _GLIBCXX_TSAN

#include <cstdint>

#include <absl/status/status.h>

void absl::Status::UnrefNonInlined(std::uintptr_t rep) {
  auto* shared = RepToPointer(rep);
  if (shared->ref.fetch_sub(1) == 1) delete shared;
}

#endif

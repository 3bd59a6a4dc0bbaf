// The two structs of Arrow's C Data Interface, whose layout is fixed for good.
#pragma once

#include <cstdint>

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  /// Null once it has been released.
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  /// Null once it has been released.
  void (*release)(ArrowArray*);
  void* private_data;
};

namespace tiltyard::core {

/// In `ArrowSchema::flags`.
inline constexpr std::int64_t kArrowNullable = 2;

}  // namespace tiltyard::core

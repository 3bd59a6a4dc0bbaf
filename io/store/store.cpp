#include "io/store/store.h"

#include <algorithm>

#include <absl/strings/str_format.h>

namespace tiltyard::io {

absl::StatusOr<Range> Range::within(std::uint64_t file_size, const std::string& path) const {
  if (kind == Kind::kWhole && file_size > length) {
    return absl::OutOfRangeError(
        absl::StrFormat("%s: its %d bytes are over the limit of %d", path, file_size, length));
  }
  const std::uint64_t start =
      kind == Kind::kLast ? file_size - std::min(length, file_size) : std::min(offset, file_size);
  return from(start, std::min(length, file_size - start));
}

}  // namespace tiltyard::io

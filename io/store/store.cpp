#include "io/store/store.h"

#include <algorithm>

#include <absl/strings/str_format.h>

#include "core/base/status.h"

namespace tiltyard::io {

Excerpt::Excerpt(std::string path, std::uint64_t offset, std::string_view bytes)
    : path(std::move(path)),
      offset(offset),
      length(bytes.size()),
      hash(std::hash<std::string_view>()(bytes)) {}

absl::Status copy_excerpts(
    const std::vector<Excerpt>& excerpts,
    absl::FunctionRef<absl::StatusOr<Contents>(const std::string& path, Range)> read,
    absl::FunctionRef<absl::Status(Pieces::value_type)> append) {
  for (const Excerpt& excerpt : excerpts) {
    ASSIGN_OR_RETURN(Contents found,
                     read(excerpt.path, Range::from(excerpt.offset, excerpt.length)));
    if (Excerpt(excerpt.path, excerpt.offset, found.bytes) != excerpt) {
      return absl::DataLossError(absl::StrFormat(
          "%s: the bytes from %d on read otherwise than before", excerpt.path, excerpt.offset));
    }
    RETURN_IF_ERROR(append(std::make_shared<const std::string>(std::move(found.bytes))));
  }
  return absl::OkStatus();
}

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

#include "core/format/roaring_validation.h"

#include <bit>
#include <cstdint>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/format/roaring_containers.h"

namespace tiltyard::core {
namespace {

// Each of the next four returns how many values a container holds.

absl::StatusOr<std::size_t> count_array(std::string_view values) {
  for (std::size_t at = 2; at < values.size(); at += 2) {
    if (load<std::uint16_t>(values, at - 2) >= load<std::uint16_t>(values, at)) {
      return corrupt("an array is out of order");
    }
  }
  return values.size() / 2;
}

std::size_t count_bitset(std::string_view words) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < words.size(); at += 8) {
    count += std::popcount(load<std::uint64_t>(words, at));
  }
  return count;
}

absl::StatusOr<std::size_t> count_runs(std::string_view runs) {
  std::size_t count = 0;
  std::size_t earliest_start = 0;
  for (std::size_t at = 0; at < runs.size(); at += 4) {
    const std::size_t start = load<std::uint16_t>(runs, at);
    const std::size_t length = load<std::uint16_t>(runs, at + 2) + 1;
    if (start < earliest_start) return corrupt("runs touch or are out of order");
    if (start + length > RoaringContainer::kSpan) return corrupt("a run leaves its container");
    earliest_start = start + length + 1;
    count += length;
  }
  return count;
}

absl::StatusOr<std::size_t> count_container(const RoaringContainer& container) {
  if (container.form == RoaringContainer::Form::kArray) return count_array(container.bytes);
  if (container.form == RoaringContainer::Form::kRuns) return count_runs(container.bytes);
  return count_bitset(container.bytes);
}

absl::Status take_valid_roaring(std::string_view& rest) {
  ASSIGN_OR_RETURN(const auto containers, take_roaring_containers(rest));
  for (const RoaringContainer& container : containers) {
    ASSIGN_OR_RETURN(const std::size_t count, count_container(container));
    if (count != container.size) return corrupt("a container's size is misstated");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::size_t> validate_roaring(std::string_view bytes) {
  std::string_view rest = bytes;
  RETURN_IF_ERROR(about("bad Roaring bitmap", take_valid_roaring(rest)));
  return bytes.size() - rest.size();
}

}  // namespace tiltyard::core

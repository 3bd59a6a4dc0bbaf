#include "core/format/roaring_validation.h"

#include <bit>
#include <cstdint>

#include "core/base/bytes.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

constexpr std::uint32_t kCookieWithoutRuns = 12346;
constexpr std::uint32_t kCookieWithRuns = 12347;
constexpr std::size_t kContainerSpan = 65536;
constexpr std::size_t kMaxArrayValues = 4096;
constexpr std::size_t kFewestContainersWithOffsets = 4;

absl::Status bad_roaring(std::string_view why) { return corrupt("bad Roaring bitmap: %s", why); }

absl::StatusOr<std::string_view> take_roaring_bytes(std::string_view& rest, std::size_t count) {
  if (count > rest.size()) return bad_roaring("it is cut short");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

// Each of the next three consumes one container, and returns how many values it holds.

absl::StatusOr<std::size_t> count_array(std::string_view& rest, std::size_t declared) {
  ASSIGN_OR_RETURN(const auto values, take_roaring_bytes(rest, 2 * declared));
  for (std::size_t at = 2; at < values.size(); at += 2) {
    if (load<std::uint16_t>(values, at - 2) >= load<std::uint16_t>(values, at)) {
      return bad_roaring("an array is out of order");
    }
  }
  return declared;
}

absl::StatusOr<std::size_t> count_bitset(std::string_view& rest) {
  ASSIGN_OR_RETURN(const auto words, take_roaring_bytes(rest, kContainerSpan / 8));
  std::size_t count = 0;
  for (std::size_t at = 0; at < words.size(); at += 8) {
    count += std::popcount(load<std::uint64_t>(words, at));
  }
  return count;
}

absl::StatusOr<std::size_t> count_runs(std::string_view& rest) {
  ASSIGN_OR_RETURN(const auto header, take_roaring_bytes(rest, 2));
  const std::size_t run_count = load<std::uint16_t>(header, 0);
  ASSIGN_OR_RETURN(const auto runs, take_roaring_bytes(rest, 4 * run_count));
  std::size_t count = 0;
  std::size_t earliest_start = 0;
  for (std::size_t at = 0; at < runs.size(); at += 4) {
    const std::size_t start = load<std::uint16_t>(runs, at);
    const std::size_t length = load<std::uint16_t>(runs, at + 2) + 1;
    if (start < earliest_start) return bad_roaring("runs touch or are out of order");
    if (start + length > kContainerSpan) return bad_roaring("a run leaves its container");
    earliest_start = start + length + 1;
    count += length;
  }
  return count;
}

struct RoaringHeader {
  std::size_t containers = 0;
  std::string_view run_flags;       // One bit a container; empty when none has runs.
  std::string_view keys_and_sizes;  // Two 16-bit numbers a container.
  std::string_view offsets;         // One 32-bit number a container; may be empty.

  bool has_runs(std::size_t i) const {
    return !run_flags.empty() && ((load<std::uint8_t>(run_flags, i / 8) >> (i % 8)) & 1) != 0;
  }
};

absl::StatusOr<RoaringHeader> take_roaring_header(std::string_view& rest) {
  RoaringHeader header;
  ASSIGN_OR_RETURN(const auto cookie, take_roaring_bytes(rest, 4));
  if (load<std::uint16_t>(cookie, 0) == kCookieWithRuns) {
    header.containers = load<std::uint16_t>(cookie, 2) + 1;
    ASSIGN_OR_RETURN(header.run_flags, take_roaring_bytes(rest, (header.containers + 7) / 8));
  } else if (load<std::uint32_t>(cookie, 0) == kCookieWithoutRuns) {
    ASSIGN_OR_RETURN(const auto count, take_roaring_bytes(rest, 4));
    header.containers = load<std::uint32_t>(count, 0);
    if (header.containers > kContainerSpan) return bad_roaring("it has too many containers");
  } else {
    return bad_roaring("it does not start with Roaring's cookie");
  }
  ASSIGN_OR_RETURN(header.keys_and_sizes, take_roaring_bytes(rest, 4 * header.containers));
  if (header.run_flags.empty() || header.containers >= kFewestContainersWithOffsets) {
    ASSIGN_OR_RETURN(header.offsets, take_roaring_bytes(rest, 4 * header.containers));
  }
  return header;
}

absl::StatusOr<std::size_t> count_container(std::string_view& rest, bool has_runs,
                                            std::size_t declared) {
  if (has_runs) return count_runs(rest);
  return declared <= kMaxArrayValues ? count_array(rest, declared) : count_bitset(rest);
}

}  // namespace

absl::StatusOr<std::size_t> validate_roaring(std::string_view bytes) {
  std::string_view rest = bytes;
  ASSIGN_OR_RETURN(const RoaringHeader header, take_roaring_header(rest));
  int previous_key = -1;
  for (std::size_t i = 0; i < header.containers; ++i) {
    const int key = load<std::uint16_t>(header.keys_and_sizes, 4 * i);
    if (key <= std::exchange(previous_key, key)) return bad_roaring("its keys are out of order");
    if (!header.offsets.empty() &&
        load<std::uint32_t>(header.offsets, 4 * i) != bytes.size() - rest.size()) {
      return bad_roaring("a container is not at its stated position");
    }
    const std::size_t declared = load<std::uint16_t>(header.keys_and_sizes, (4 * i) + 2) + 1;
    ASSIGN_OR_RETURN(const std::size_t count, count_container(rest, header.has_runs(i), declared));
    if (count != declared) return bad_roaring("a container's size is misstated");
  }
  return bytes.size() - rest.size();
}

}  // namespace tiltyard::core

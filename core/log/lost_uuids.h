// What is known of the uuids whose records a repair had to give up. They must not commit again.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "core/base/bytes.h"
#include "core/log/segment_index.h"

namespace tiltyard::core {

/// Ends the names of the files in `kLogFolder` that hold traces. It includes their format version.
inline constexpr std::string_view kLostUuidsSuffix = ".lost1";

NewFile encode_lost_uuids(std::span<const UuidTrace> traces);
/// DataLoss unless the file passes its checksum.
absl::Status check_lost_uuids(std::string_view bytes);
/// Safe on any input, and does not look at the checksum.
std::vector<UuidTrace> decode_lost_uuids(std::string_view bytes);

class LostUuids {
 public:
  void add(std::span<const UuidTrace> traces);
  /// At worst, about one other uuid in four million is a false positive.
  bool may_hold(std::string_view uuid) const;

 private:
  std::multimap<std::uint32_t, UuidTrace> by_tag_;
};

}  // namespace tiltyard::core

// A change too large for its frame lies in a file of its own, which the record names.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/base/bytes.h"
#include "tiltyard/log.pb.h"

namespace tiltyard::core {

inline constexpr const char* kChangesFolder = "_tiltyard/changes";

/// The offset of the record that the file was written for. Nothing for any other path.
std::optional<std::uint64_t> offset_of_change_file(std::string_view path);

/// The path ends in the checksum of the contents. The frame holds the path, so the frame's own
/// checksum protects the file too.
NewFile encode_change_file(std::uint64_t offset, std::string_view group,
                           const pb::AppliedChanges& changes);

/// Refuses a record's `applied_file` unless it lies in the folder of changes.
absl::Status check_change_path(std::string_view path);
/// Safe on any input.
absl::StatusOr<pb::AppliedChanges> parse_change_file(std::string_view path, std::string_view bytes);

}  // namespace tiltyard::core

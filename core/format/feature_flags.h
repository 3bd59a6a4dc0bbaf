// A manifest's feature flags. A reader or writer that does not know a set bit must refuse the
// table.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/status.h>

#include "tiltyard/table.pb.h"

namespace tiltyard::core {

inline constexpr std::uint64_t kDeletionFiles = 1U << 0;
inline constexpr std::uint64_t kStableRowIds = 1U << 1;
inline constexpr std::uint64_t kObsoleteV2Format = 1U << 2;
inline constexpr std::uint64_t kTableConfig = 1U << 3;
inline constexpr std::uint64_t kBasePaths = 1U << 4;
inline constexpr std::uint64_t kNoTransactionFile = 1U << 5;
inline constexpr std::uint64_t kOverlayFiles = 1U << 6;
inline constexpr std::uint64_t kCoveringIndices = 1U << 7;
inline constexpr std::uint64_t kMixedFileVersions = 1U << 8;
inline constexpr std::uint64_t kTaggedFragmentReuse = 1U << 10;

/// Once set, these stay set.
inline constexpr std::uint64_t kPermanentFlags = kMixedFileVersions | kTaggedFragmentReuse;

/// Refuses a manifest with a reader flag that tiltyard does not know.
absl::Status check_readable(const pb::Manifest& manifest);
/// Refuses a manifest that tiltyard could not build on faithfully.
absl::Status check_writable(const pb::Manifest& manifest);

/// The version of the table's data files, such as "2.1". A manifest that gives none is of the
/// legacy format, "0.1".
std::string data_format_of(const pb::Manifest& manifest);

}  // namespace tiltyard::core

// Finishes a draft, and encodes the version: its log frame, Lance transaction and manifest.
#pragma once

#include <chrono>
#include <cstddef>
#include <span>

#include <absl/status/status.h>

#include "core/manifest/candidate.h"
#include "core/manifest/draft.h"

namespace tiltyard::core {

/// The transaction property that lists a version's members, for people who use Lance's tools.
inline constexpr const char* kMembersProperty = "tiltyard.members";

struct EncodingOptions {
  std::chrono::nanoseconds timestamp{0};
  std::size_t max_inline_change_bytes = 0;
  /// Starts the `.txn` file's name with a zero, so that other coordinators' `RivalDetector`s do not
  /// take it for a writer that is waiting for its turn.
  bool unannounced = false;
};

/// `applied` has the steps of all the group's members, in order. `candidate` comes with its base
/// and a receipt for each member; this numbers the receipts and fills in the version.
absl::Status encode_version(const Group& group, std::vector<Change> applied, Draft& draft,
                            const EncodingOptions& options, Candidate& candidate);

}  // namespace tiltyard::core

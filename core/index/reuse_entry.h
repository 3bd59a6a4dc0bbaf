// Making the reuse entry of a new version out of the head's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/bytes.h"
#include "core/index/ledger.h"
#include "core/index/segment.h"
#include "core/table/table_state.h"
#include "tiltyard/system_index.pb.h"

namespace tiltyard::core {

struct NewReuseEntry {
  pb::IndexMetadata entry;
  /// Its history, if that is too large to be inline.
  std::optional<NewFile> file;
};

/// What a new entry takes over from the head, and the uuid that it gets.
struct ReuseEntryBase {
  pb::ReuseHistory history;
  std::uint64_t head_version = 0;
  std::string uuid;
};

/// A legacy entry with one more version, made of `records`.
absl::StatusOr<NewReuseEntry> with_legacy_records(ReuseEntryBase base,
                                                  const std::vector<pb::ReuseGroup>& records);

/// InvalidArgument if, as readers see it through `ledger`, an index covers only part of a group.
absl::Status check_no_group_is_mixed(const pb::Rewrite& rewrite, const IndexList& indices,
                                     const Ledger& ledger);

/// A tagged entry with `transitions` appended. `indices` is the head's list. Refuses a group that
/// an index covers in part or that had overlays, and a history that is not wholly understood.
absl::StatusOr<NewReuseEntry> with_transitions(ReuseEntryBase base,
                                               const std::vector<pb::ReuseTransition>& transitions,
                                               const pb::Rewrite& rewrite,
                                               const IndexList& indices);

/// A cleanup has replaced the legacy history `before` with `after`. Withdraws coverage from any
/// segment that may have relied on a record that is gone. Bitmaps must have been translated.
absl::Status withdraw_trimmed_records(IndexList& indices, const pb::ReuseHistory& before,
                                      const pb::ReuseHistory& after, Warnings& warnings);

}  // namespace tiltyard::core

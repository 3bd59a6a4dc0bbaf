// What became of a submission.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tiltyard/version.h"

namespace tiltyard {

/// The commit that a transaction conflicts with, and the fragments and rows concerned.
struct Conflict {
  /// The winning commit's version and operation. They are 0 and empty if it is not known.
  std::uint64_t version = 0;
  std::string operation;
  /// The first few fragments and rows at stake.
  std::vector<std::uint32_t> fragments;
  std::vector<RowAddress> rows;
  /// Set when an expected version was not the head. `version` is then the actual one.
  std::optional<std::uint64_t> expected_version;

  friend bool operator==(const Conflict&, const Conflict&) = default;
};

struct Outcome {
  enum class Status : std::uint8_t {
    /// Durable, with all its files, and visible to any Lance reader.
    kCommitted,
    /// Not applied, because of another commit. If `retryable`, stage it again from the head.
    kConflict,
    /// Not applied: malformed, unsupported, or naming a missing file.
    kInvalid,
    /// This submission was not applied: overload, shutdown, fencing or a storage error.
    kFailed,
    /// It may have been applied, so keep its files. If `retryable`, submit it again as it is.
    kUnknown,
  };

  bool committed() const { return status == Status::kCommitted; }

  Status status = Status::kFailed;
  std::string uuid;
  /// Why it was not committed.
  std::string message;
  bool retryable = false;

  /// A commit's version and place in the log. If a uuid is reused with other content, the outcome
  /// is `invalid` and these describe the commit that first used it.
  std::uint64_t version = 0;
  std::uint64_t offset = 0;
  std::uint64_t epoch = 0;
  /// The uuid had been committed before, and this is its first receipt.
  bool duplicate = false;
  /// The ids that a ReserveFragments took.
  FragmentRange reserved;

  // A duplicate's receipt leaves out the next four.

  /// The ids given to its staged fragments, in their order.
  std::vector<std::uint32_t> new_fragment_ids;
  /// The rows that it changed had been moved by a compaction, and were followed there. Or it is
  /// itself a compaction, and applied the deletes that others committed while it ran.
  bool crossed_compaction = false;
  /// Fragments in which a Merge's new columns are null.
  std::vector<std::uint32_t> fragments_left_null;
  /// Side effects worth knowing, such as index coverage that the commit withdrew.
  std::vector<std::string> warnings;

  Conflict conflict;
  /// Files of a refused Rewrite that no version uses, relative to the table.
  std::vector<std::string> unused_files;

  /// The rows that its row writes inserted, replaced and deleted. A duplicate's receipt has them
  /// too.
  std::uint64_t inserted = 0;
  std::uint64_t updated = 0;
  std::uint64_t deleted = 0;
  /// It is `invalid` only because tiltyard cannot do it. Lance may be able to stage it.
  bool unsupported = false;

  friend bool operator==(const Outcome&, const Outcome&) = default;
};

/// "committed", "conflict", "invalid", "failed" or "unknown".
std::string_view to_string(Outcome::Status status);
std::ostream& operator<<(std::ostream& out, const Outcome& outcome);

}  // namespace tiltyard

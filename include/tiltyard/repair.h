// Repairs the files that tiltyard keeps in a table. No row and no file of Lance's is changed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/options.h"

namespace tiltyard {

/// What a repair did, or would do.
struct Repair {
  struct Damage {
    /// Relative to the table.
    std::string path;
    std::string fault;
  };

  /// Commits whose log entries are given up. Unless they are `kUndone`, the feed reports a
  /// `LogGap`.
  struct Loss {
    /// What a later submission gets that has the uuid or key of one of these commits.
    enum class Resubmission : std::uint8_t {
      /// Its first receipt. Only the description of the change is lost.
      kDuplicate,
      /// `unknown`. The receipts are lost, but every uuid is still recognized.
      kUnknown,
      /// `unknown` if it read a version before `last_version`. Not every uuid could be recovered,
      /// so one that is staged again on a later version may commit a second time.
      kMayCommitAgain,
      /// It commits as new. The table was put back from a backup that lacks these commits, and
      /// their offsets will be issued again.
      kUndone,
    };

    /// From `first_offset` up to, but not including, `end_offset`.
    std::uint64_t first_offset = 0;
    std::uint64_t end_offset = 0;
    /// The commits lie within these versions.
    std::uint64_t first_version = 0;
    std::uint64_t last_version = 0;
    Resubmission resubmission = Resubmission::kMayCommitAgain;

    friend bool operator==(const Loss&, const Loss&) = default;
  };

  /// Empty if there is nothing to repair.
  std::vector<Damage> damage;
  std::vector<Loss> forgotten;
  /// The empty version that says again where the log ends, or 0 if none is needed.
  std::uint64_t new_version = 0;
};

/// Says what `repair` would do, and changes nothing. It reads the whole log and every manifest.
/// NotFound if there is no table. Neither call needs a coordinator, since damage can keep a table
/// from opening.
absl::StatusOr<Repair> plan_repair(std::string_view location, const TableOptions& options = {});

/// Keeps each damaged file under `_tiltyard/damaged/`, and puts back whatever is still sound in it
/// or in a manifest. Coordinators may be running. After an error or a crash, call it again.
absl::StatusOr<Repair> repair(std::string_view location, const TableOptions& options = {});

}  // namespace tiltyard

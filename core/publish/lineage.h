// Telling whether the store still holds the table that we know, or one that has been dropped, made
// again or put back from a backup. No store can make a put depend on that, so we look before it,
// and again after it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/table/head.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// The head's manifest and its `.txn`. Only cleanup removes them from a table that lives on, and
/// only once there is a newer version.
std::vector<std::string> own_files_of(const Head& head);

enum class Sample : std::uint8_t {
  /// The oldest fragment, whose files go when the table is removed, and the newest, whose files go
  /// when a backup is put back.
  kEnds,
  /// The oldest, and the newest few hundred.
  kWide,
};

/// A sample of the data and deletion files that `next` keeps from `head`. Files under other bases
/// are left out, and so are those that Lance would look for under an escaped name.
std::vector<std::string> inherited_files(const TableState& head, const TableState& next,
                                         Sample sample);

/// What was found after a put, when the version that it was built on was no longer there.
struct LineageEvidence {
  bool identity_changed = false;
  /// Our manifest was the newest both before and after the files below were looked for.
  bool ours_is_newest = false;
  /// An inherited file was there before the put, and is not now.
  bool file_has_vanished = false;
  /// An inherited file is missing, and may have been for long.
  bool lacks_inherited_file = false;
  bool lacks_own_transaction = false;
  bool has_older_version = false;
  /// The manifest under our version's name was read, and is not ours.
  bool name_holds_another = false;
};

enum class LineageVerdict : std::uint8_t {
  /// Cleanup explains it.
  kSameTable,
  kReplaced,
  /// The table was replaced, and our manifest has landed on top of what took its place.
  kOrphan,
};

LineageVerdict lineage_of(const LineageEvidence& evidence);

}  // namespace tiltyard::core

// Everything that one version's manifest says.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/format/feature_flags.h"
#include "core/table/fragment_list.h"
#include "tiltyard/table.pb.h"
#include "tiltyard/version.h"

namespace tiltyard::core {

using IndexList = std::vector<pb::IndexMetadata>;

/// Tells a version from one of the same number in another table. Never 0.
std::uint64_t fingerprint_of(const pb::Manifest& manifest);

/// A default-constructed state is version 0: the table does not exist.
struct TableState {
  /// The manifest without its fragments, and without positions in its file.
  pb::Manifest header;
  FragmentList fragments;
  IndexList indices;

  bool exists() const { return header.version() != 0; }
  Version version() const { return {header.version(), exists() ? fingerprint_of(header) : 0}; }
  bool stable_row_ids() const { return (header.reader_feature_flags() & kStableRowIds) != 0; }
  /// The id that the next new fragment would get.
  std::uint64_t next_fragment_id() const;
};

using StatePtr = std::shared_ptr<const TableState>;

}  // namespace tiltyard::core

// Coverage of the rows that an Update moves, on a table with stable row ids.
//
// A moved row keeps its id, so an index on columns that did not change still finds it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/index/rewritten_fields.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// Which new fragments of an Update join which bitmaps.
struct MovedRows {
  /// Positions in `new_fragments` of those made wholly of moved rows.
  std::vector<int> fragments;
  /// The uuids of the segments that hold the right values for those rows.
  std::set<std::string> segments;
};

/// Call this before the Update is applied, while inserted rows can still be recognised by having no
/// row id. An Update that does not say which fields it changed is taken to have changed them all.
absl::StatusOr<MovedRows> find_moved_rows(const IndexList& indices, const pb::Update& update,
                                          const Fields& schema, const FragmentLookup& before);

/// `update` has been applied, so its new fragments are numbered.
absl::Status cover_moved_rows(IndexList& indices, const MovedRows& moved, const pb::Update& update);

}  // namespace tiltyard::core

// Reads small fragments, and writes the file of the one that is to replace them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/format/bitmap.h"
#include "core/table/table_state.h"
#include "io/table/column_reader.h"

namespace tiltyard::io {

struct MergeJob {
  core::StatePtr state;
  /// In order.
  std::vector<std::uint32_t> fragments;
  /// It stops once it has this much of values, and leaves out a fragment that has half as much.
  std::size_t max_bytes = 0;
  std::string seed;
};

struct StagedMerge {
  /// Nothing, and no file, if what could be read is not worth a version.
  std::optional<pb::Rewrite> rewrite;
  std::string path;
  /// The new fragment is large enough to be left alone.
  bool is_full = false;
  /// The fragments that should not be tried again: with OK if one is full, and else with the
  /// reason.
  std::map<std::uint32_t, absl::Status> left_out;
};

/// Unsupported if no fragment of such a table can be merged. Any other error may pass.
Task<absl::StatusOr<StagedMerge>> stage_merge(const Files& files, MergeJob job, Compute compute);

/// Calls `core::find_indexed_fragments`. `indexed` must outlive the task.
Task<absl::Status> read_indexed_fragments(const Files& files, core::StatePtr state,
                                          core::Bitmap& indexed);

}  // namespace tiltyard::io

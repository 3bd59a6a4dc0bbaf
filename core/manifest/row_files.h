// Makes a data file, and its fragment, of the rows that a group's row writes add.
//
// Writes that leave out different columns get different files, which then lack those columns. Nulls
// in their place could be far larger than the rows, and format 2.0 has none for a struct.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "core/change/change.h"
#include "core/format/row_ids.h"
#include "core/manifest/draft.h"
#include "core/resolve/written_rows.h"

namespace tiltyard::core {

class RowFiles {
 public:
  explicit RowFiles(std::span<const WrittenRows> writes) : writes_(writes) {}

  /// Takes the rows of the next row write, which has just been applied as `change`, the group's
  /// `step`th. Its inserted rows get their ids now, so that ids follow the order of the log.
  absl::Status add_next(Change& change, std::size_t step, Draft& draft);
  /// Adds the files and fragments to the draft, and says in `applied` where each write's rows went.
  absl::Status write(std::span<Change> applied, Draft& draft) &&;

 private:
  struct File {
    Batch rows;
    std::size_t bytes = 0;
    RowIds ids;
    RowVersions created_at;
    /// Those that have rows in it.
    std::vector<std::size_t> steps;
  };

  File& file_for(const Batch& rows);
  absl::Status add_lineage(const NewRow& row, const Draft& draft, File& file);

  std::span<const WrittenRows> writes_;
  /// For each write so far, the stable id of the first row that it inserted.
  std::vector<std::uint64_t> first_ids_;
  std::vector<File> files_;
  /// By the ids of its top-level columns, the place of a file that has room.
  std::map<FieldIds, std::size_t> open_files_;
  /// The ids and `created_at` stamps of the base's fragments, decoded once.
  std::map<std::uint32_t, std::pair<RowIds, RowVersions>> stored_lineage_;
};

}  // namespace tiltyard::core

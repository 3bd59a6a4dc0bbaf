// Looking up and editing the data files that a fragment lists.
#pragma once

#include <cstdint>

#include <absl/status/status.h>

#include "core/table/schema.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// The fragment's entry for the same stored file, or null.
const pb::DataFile* find_file(const pb::DataFragment& fragment, const pb::DataFile& file);
bool holds_any_field(const pb::DataFile& file, const FieldTree& schema);
/// The rows that the overlay's file must have. 0 if that is not known, as when each field has
/// offsets of its own.
std::uint64_t rows_of_overlay(const pb::DataOverlayFile& overlay);

/// Refuses a fragment with a file that Lance would not find under its name. See `check_file_name`.
absl::Status check_file_names(const pb::DataFragment& fragment);
/// The same, for the files that hold its row ids and stamps alone.
absl::Status check_lineage_file_names(const pb::DataFragment& fragment);

/// Gives `fragment` the data files of `staged`, and returns whether one of them is new to it.
/// Overlays stop covering the columns of such a file.
bool take_files(pb::DataFragment& fragment, const pb::DataFragment& staged,
                const FieldTree& schema);
/// Makes `file` the source of its columns. It takes the place of a file that lists exactly the same
/// fields. If there is none, it is added, and its fields are superseded in the other files.
absl::Status replace_file(pb::DataFragment& fragment, const pb::DataFile& file,
                          const FieldTree& schema);
/// Turns each field of `file` that `newer` also holds into a tombstone.
void supersede_fields(pb::DataFile& file, const pb::DataFile& newer);

/// Drops the data files that list only tombstones.
void drop_superseded_files(pb::DataFragment& fragment);
/// Drops the data files and overlays that hold no field of `schema`. Returns whether any went.
bool drop_unused_files(pb::DataFragment& fragment, const FieldTree& schema);

}  // namespace tiltyard::core

// The steps that operations share when they add or change fragments.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "core/manifest/draft.h"
#include "core/table/schema.h"

namespace tiltyard::core {

/// A copy of a fragment that an operation changes. It is a conflict if the draft has lost it.
absl::StatusOr<pb::DataFragment> current_fragment(const Draft& draft, std::uint64_t id);

/// Numbers `fragment`, unless it has a reserved id, and puts it in the draft.
absl::Status add_fragment(Draft& draft, pb::DataFragment& fragment);

/// The fragment's entry for the same stored file, or null.
const pb::DataFile* find_file(const pb::DataFragment& fragment, const pb::DataFile& file);
bool holds_any_field(const pb::DataFile& file, const FieldTree& schema);

/// Gives `fragment` the data files of `staged`, and returns whether one of them is new to it.
/// Overlays stop covering the columns of such a file.
bool take_files(pb::DataFragment& fragment, const pb::DataFragment& staged,
                const FieldTree& schema);
/// Marks those of the file's fields that `newer` holds too.
void supersede_fields(pb::DataFile& file, const pb::DataFile& newer);
/// Drops the data files and overlays that hold no field of `schema`. Returns whether any went.
bool drop_unused_files(pb::DataFragment& fragment, const FieldTree& schema);

}  // namespace tiltyard::core

// What `apply` does for each operation. The operation has passed `validate`.
#pragma once

#include <cstdint>

#include <absl/status/status.h>

#include "core/manifest/apply.h"

namespace tiltyard::core {

// row_changes.cpp
absl::Status apply_append(Draft& draft, pb::Append& append);
absl::Status apply_delete(Draft& draft, pb::Delete& deletion);
absl::Status apply_update(Draft& draft, pb::Update& update, const ApplyContext& context);

// whole_table.cpp
absl::Status apply_overwrite(Draft& draft, pb::Overwrite& overwrite, const ApplyContext& context);
absl::Status apply_restore(Draft& draft, const ApplyContext& context);

// rewrite.cpp
absl::Status apply_rewrite(Draft& draft, pb::Rewrite& rewrite, const ApplyContext& context);
absl::Status apply_reserve_fragments(Draft& draft, const pb::ReserveFragments& reserve);

// schema_changes.cpp
absl::Status apply_merge(Draft& draft, pb::Merge& merge, const ApplyContext& context);
absl::Status apply_project(Draft& draft, const pb::Project& project);

// column_values.cpp
absl::Status apply_data_replacement(Draft& draft, const pb::DataReplacement& replacement,
                                    std::uint64_t read_version);
absl::Status apply_data_overlay(Draft& draft, pb::DataOverlay& overlay);

// metadata.cpp
absl::Status apply_update_config(pb::Manifest& header, const pb::UpdateConfig& update);
absl::Status apply_update_bases(pb::Manifest& header, pb::UpdateBases& update);

}  // namespace tiltyard::core

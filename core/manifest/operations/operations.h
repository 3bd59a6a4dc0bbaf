// Each operation's half of `validate` and of `apply`. The two lie side by side, one subject a file.
#pragma once

#include <cstdint>

#include <absl/status/status.h>

#include "core/change/operation_name.h"
#include "core/manifest/apply.h"

namespace tiltyard::core {

absl::Status unsupported_operation(Kind kind);

// row_changes.cpp
absl::Status validate_append(const pb::Append& append, const TableState& read);
absl::Status apply_append(Draft& draft, pb::Append& append);
absl::Status validate_delete(const pb::Delete& deletion, const TableState& read);
absl::Status apply_delete(Draft& draft, pb::Delete& deletion);
absl::Status validate_update(const pb::Update& update, const TableState& read);
absl::Status apply_update(Draft& draft, pb::Update& update, const ApplyContext& context);

// whole_table.cpp
absl::Status validate_overwrite(const pb::Overwrite& overwrite, const TableState& read);
absl::Status apply_overwrite(Draft& draft, pb::Overwrite& overwrite, const ApplyContext& context);
absl::Status validate_restore(const pb::Restore& restore);
absl::Status apply_restore(Draft& draft, const ApplyContext& context);

// rewrite.cpp
absl::Status validate_rewrite(const pb::Rewrite& rewrite, const TableState& read);
absl::Status apply_rewrite(Draft& draft, pb::Rewrite& rewrite, const ApplyContext& context);
absl::Status apply_reserve_fragments(Draft& draft, const pb::ReserveFragments& reserve);

// schema_changes.cpp
absl::Status validate_merge(const pb::Merge& merge, const TableState& read);
absl::Status apply_merge(Draft& draft, pb::Merge& merge, const ApplyContext& context);
absl::Status validate_project(const pb::Project& project, const TableState& read);
absl::Status apply_project(Draft& draft, const pb::Project& project);

// column_values.cpp
absl::Status validate_data_replacement(const pb::DataReplacement& replacement,
                                       const TableState& read);
absl::Status apply_data_replacement(Draft& draft, const pb::DataReplacement& replacement,
                                    std::uint64_t read_version);
absl::Status validate_data_overlay(const pb::DataOverlay& overlay, const TableState& read);
absl::Status apply_data_overlay(Draft& draft, pb::DataOverlay& overlay);

// config.cpp
absl::Status validate_update_config(const pb::UpdateConfig& update, const TableState& read);
absl::Status apply_update_config(pb::Manifest& header, const pb::UpdateConfig& update);

// bases.cpp
absl::Status validate_update_bases(const pb::UpdateBases& update, const TableState& read);
absl::Status apply_update_bases(pb::Manifest& header, pb::UpdateBases& update);
/// Adds one base under the id that it has.
absl::Status add_base(pb::Manifest& header, const pb::BasePath& base);

}  // namespace tiltyard::core

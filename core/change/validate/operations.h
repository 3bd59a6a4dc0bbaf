// What `validate` checks for each operation. `read` is the version that the transaction read.
#pragma once

#include <absl/status/status.h>

#include "core/table/table_state.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

// row_changes.cpp
absl::Status validate_append(const pb::Append& append, const TableState& read);
absl::Status validate_delete(const pb::Delete& deletion, const TableState& read);
absl::Status validate_update(const pb::Update& update, const TableState& read);

// rewrite.cpp
absl::Status validate_rewrite(const pb::Rewrite& rewrite, const TableState& read);

// schema_changes.cpp
absl::Status validate_merge(const pb::Merge& merge, const TableState& read);
absl::Status validate_project(const pb::Project& project, const TableState& read);

// column_values.cpp
absl::Status validate_data_replacement(const pb::DataReplacement& replacement,
                                       const TableState& read);
absl::Status validate_data_overlay(const pb::DataOverlay& overlay, const TableState& read);

// header_changes.cpp
absl::Status validate_overwrite(const pb::Overwrite& overwrite, const TableState& read);
absl::Status validate_restore(const pb::Restore& restore);
absl::Status validate_update_config(const pb::UpdateConfig& update, const TableState& read);
absl::Status validate_update_bases(const pb::UpdateBases& update, const TableState& read);

// index_changes.cpp
absl::Status validate_index_changes(const pb::Transaction& transaction, const TableState& read);

}  // namespace tiltyard::core

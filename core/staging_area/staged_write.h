// Describes to the caller what a stage did to the fragments of the view.
#pragma once

#include "core/table/table_state.h"
#include "tiltyard/staging.h"

namespace tiltyard::core {

/// `applied` is `transaction` as it was applied to `before`.
StagedWrite staged_write(Transaction transaction, const pb::Transaction& applied,
                         const TableState& before);

}  // namespace tiltyard::core

// The rules that tie a table's fragments to its schema.
//
// Two operations that each fit the version that they read can break one of these together. So they
// are checked on the result of applying an operation, whichever operation that is.
#pragma once

#include <absl/status/status.h>

#include "core/manifest/draft.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// Refuses `applied` if it broke a rule in `draft`. What the draft's base broke already is let
/// through, so that such a table can be used and mended. The refusal is a conflict if the files
/// were written for an older schema, that of `read`, which may be null.
absl::Status check_table_rules(const Draft& draft, const pb::Transaction& applied,
                               const TableState* read);

}  // namespace tiltyard::core

// Makes one member out of a submission's transactions.
#pragma once

#include <span>

#include "core/resolve/prepared_commit.h"

namespace tiltyard::core {

/// All but the steps. Of several transactions the first gives the uuid, and where two set one
/// property the first wins.
PreparedCommit member_of(std::span<const Transaction> transactions, TicketPtr ticket);

/// Refuses steps that cannot land in one version.
absl::Status check_atomic(std::span<const Transaction> transactions,
                          std::span<const ChangePtr> steps);

}  // namespace tiltyard::core

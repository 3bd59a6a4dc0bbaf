// What tells a resubmission from another use of its uuid. Digests are stored in the log, so how
// they are made is part of its format.
#pragma once

#include <span>
#include <string>

#include "tiltyard/transaction.h"

namespace tiltyard::core {

/// 16 bytes, from each transaction's operation and affected rows. Read versions do not count: a
/// caller that tries again need not remember which one it gave.
std::string digest_of(std::span<const Transaction> transactions);

}  // namespace tiltyard::core

// A digest of a submission's content, which tells a resubmission from a different submission under
// the same uuid. Digests are stored in the log, so how they are made is part of its format.
#pragma once

#include <span>
#include <string>

#include "tiltyard/transaction.h"

namespace tiltyard::core {

/// 16 bytes, from each transaction's operation and affected rows. Read versions do not count: a
/// caller that tries again need not remember which one it gave.
std::string digest_of(std::span<const Transaction> transactions);

}  // namespace tiltyard::core

// A digest of a submission's content, which tells a resubmission from a different submission under
// the same uuid. Digests are stored in the log, so how they are made is part of its format.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tiltyard/transaction.h"

namespace tiltyard::core {

struct Digest {
  /// Whether `stored`, from a record of the log, is of the same content.
  bool matches(std::string_view stored) const {
    return stored == value || (!by_address.empty() && stored == by_address);
  }

  /// 16 bytes, from each transaction's operation and affected rows, in whichever form it gives
  /// them. Read versions do not count: a caller that tries again need not remember which one it
  /// gave. A few rows are hashed by address, and many as bitmaps.
  std::string value;
  /// Older logs have even many rows hashed by address. This is that hash, if the rows are many and
  /// were all given by address, which was then the only way to give them.
  std::string by_address;
};

/// Of its kind, its key and its values. Neither the order of the columns counts, nor how Arrow held
/// them.
std::string digest_of(const RowWrite& write);

/// Also applies `pack_affected_rows` to each transaction. This is the one step of a commit whose
/// cost follows the number of addresses, so it belongs on the submitter's thread.
Digest pack_and_digest(std::span<Transaction> transactions);

}  // namespace tiltyard::core

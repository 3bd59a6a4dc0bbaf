// The version that a row write's sender knew when it first sent it.
//
// A resubmission must give the same one. If it gave a later one, a gap in the log between the two
// would go unnoticed, and the write could commit twice.
#pragma once

#include <mutex>
#include <vector>

#include "tiltyard/table.h"

namespace tiltyard::api {

/// Shared by a row write and all its copies.
struct FirstSubmission {
  /// Gives a read version to each row write that has none.
  static void note(std::vector<Transaction>& transactions, const Table& table) {
    for (Transaction& transaction : transactions) {
      FirstSubmission* first = transaction.first_submission_.get();
      if (first == nullptr || transaction.read_version().number != 0) continue;
      std::call_once(first->noted, [&] { first->version = table.version(); });
      transaction.set_read_version(first->version);
    }
  }

  std::once_flag noted;
  Version version;
};

}  // namespace tiltyard::api

// The version that a row write's sender knew when it first sent it.
//
// A resubmission must give the same one. If it gave a later one, a gap in the log between the two
// would go unnoticed, and the write could commit twice.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "tiltyard/table.h"

namespace tiltyard::api {

/// Shared by a row write and all its copies.
struct FirstSubmission {
  /// Gives a read version to each row write that was not given one. 0 is one: there was no table.
  static void note(std::vector<Transaction>& transactions, const Table& table) {
    for (Transaction& transaction : transactions) {
      const std::shared_ptr<FirstSubmission> first = transaction.first_submission_;
      if (first == nullptr) continue;
      std::call_once(first->noted, [&] { first->version = table.version(); });
      transaction.set_read_version(first->version);
    }
  }

  std::once_flag noted;
  Version version;
};

}  // namespace tiltyard::api

// Keeps one table from taking all of a quota.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace tiltyard::server {

/// A table may hold three quarters of what the others have not taken. So several must stall before
/// nothing is left for the rest. Safe on any thread.
class TableShares {
 public:
  /// It counts for its table until it is destroyed.
  using Share = std::shared_ptr<const void>;

  /// Counts `size`, which has been taken from a quota and has left `free` of it. Null if the table
  /// would hold too much. A table that holds nothing is never refused.
  Share take(const std::string& table, std::size_t size, std::size_t free);

 private:
  std::mutex mutex_;
  std::map<std::string, std::size_t> held_;
};

}  // namespace tiltyard::server

#include "tools/server/table_shares.h"

#include "tools/server/root.h"

namespace tiltyard::server {

TableShares::Share TableShares::take(const std::string& table, std::size_t size, std::size_t free) {
  std::unique_lock lock(mutex_);
  // The name has not been checked yet, so it may be of any length.
  const auto [held, is_first] = held_.try_emplace(table.substr(0, kMaxNameBytes + 1), 0);
  if (!is_first && held->second + size > 3 * free) return nullptr;
  held->second += size;
  lock.unlock();
  return {&*held, [this, entry = held, size](const void* /*entry*/) {
            const std::scoped_lock ending(mutex_);
            entry->second -= size;
            if (entry->second == 0) held_.erase(entry);
          }};
}

}  // namespace tiltyard::server

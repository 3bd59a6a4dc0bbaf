#include "tools/server/open_tables.h"

#include <spdlog/spdlog.h>

#include "core/base/status.h"

namespace tiltyard::server {

absl::StatusOr<Lease> OpenTables::open(const std::string& name) {
  Lock lock(mutex_);
  if (Lease lease = find(name, lock)) return lease;
  ASSIGN_OR_RETURN(const std::string location, root_.locate(name));
  while (slots_.size() >= limit_) {
    const Lease idle = longest_idle();
    if (!idle) {
      return absl::ResourceExhaustedError(
          absl::StrFormat("all %d tables that the server may hold open are in use", limit_));
    }
    close(*idle, lock);
    if (Lease lease = find(name, lock)) return lease;
  }

  const auto slot = slots_.try_emplace(name).first;
  lock.unlock();
  const absl::StatusOr<Table> table = coordinator_.open(location, options_);
  if (table.ok()) spdlog::info("opened {} at version {}", name, table->version().number);
  lock.lock();
  slot_settled_.notify_all();
  if (!table.ok()) {
    slots_.erase(slot);
    return table.status();
  }
  slot->second = {std::make_shared<OpenTable>(name, location, *table), ++uses_};
  return slot->second.lease;
}

bool OpenTables::close_if_dropped(const Lease& lease) {
  const absl::Status status = lease->table.refresh().status();
  // A pipeline that has died is opened afresh too, unless that would forget an epoch.
  const bool died = absl::IsInternal(status) && !lease->stays_open;
  if (!absl::IsFailedPrecondition(status) && !died) return false;
  spdlog::warn("{} has failed: {}", lease->name, std::string(status.message()));
  Lock lock(mutex_);
  if (find(lease->name, lock) == lease) close(*lease, lock);
  return true;
}

std::map<std::string, Statistics> OpenTables::statistics() const {
  const Lock lock(mutex_);
  std::map<std::string, Statistics> all;
  for (const auto& [name, slot] : slots_) {
    if (slot.lease) all[name] = slot.lease->table.statistics();
  }
  return all;
}

Lease OpenTables::find(const std::string& name, Lock& lock) {
  for (auto slot = slots_.find(name); slot != slots_.end(); slot = slots_.find(name)) {
    if (slot->second.lease) {
      slot->second.last_use = ++uses_;
      return slot->second.lease;
    }
    slot_settled_.wait(lock);
  }
  return nullptr;
}

Lease OpenTables::longest_idle() const {
  const Slot* oldest = nullptr;
  for (const auto& [name, slot] : slots_) {
    const bool idle = slot.lease.use_count() == 1 && !slot.lease->stays_open;
    if (idle && (oldest == nullptr || slot.last_use < oldest->last_use)) oldest = &slot;
  }
  return oldest == nullptr ? nullptr : oldest->lease;
}

void OpenTables::close(const OpenTable& open, Lock& lock) {
  slots_.at(open.name).lease = nullptr;
  lock.unlock();
  coordinator_.close_table(open.table);
  spdlog::info("closed {}", open.name);
  lock.lock();
  slots_.erase(open.name);
  slot_settled_.notify_all();
}

}  // namespace tiltyard::server

// The tables that the server holds open.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "tiltyard/coordinator.h"
#include "tools/server/root.h"

namespace tiltyard::server {

struct OpenTable {
  OpenTable(std::string name, std::string location, Table table)
      : name(std::move(name)), location(std::move(location)), table(std::move(table)) {}

  const std::string name;
  const std::string location;
  const Table table;
  /// Set once the server has taken the table over. Closing it would forget the epoch, and with it
  /// that the server may have been fenced.
  std::atomic<bool> stays_open = false;
};

/// Keeps its table open.
using Lease = std::shared_ptr<OpenTable>;

/// Safe on any thread.
class OpenTables {
 public:
  OpenTables(Coordinator& coordinator, Root root, TableOptions options, std::size_t limit)
      : coordinator_(coordinator),
        root_(std::move(root)),
        options_(std::move(options)),
        limit_(limit) {}

  /// At the limit it closes the idle table that was used longest ago, or is ResourceExhausted.
  absl::StatusOr<Lease> open(const std::string& name);
  /// Whether the table has been dropped since it was opened. If so, the next `open` starts afresh.
  bool close_if_dropped(const Lease& lease);

  std::map<std::string, Statistics> statistics() const;

 private:
  struct Slot {
    /// Null while the table is being opened or closed, which is done outside the lock.
    Lease lease;
    std::uint64_t last_use = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  /// Waits while it is being opened or closed. Null if it has no slot.
  Lease find(const std::string& name, Lock& lock);
  Lease longest_idle() const;
  void close(const OpenTable& open, Lock& lock);

  Coordinator& coordinator_;
  const Root root_;
  const TableOptions options_;
  const std::size_t limit_;

  mutable std::mutex mutex_;
  std::map<std::string, Slot> slots_;
  std::condition_variable slot_settled_;
  std::uint64_t uses_ = 0;
};

}  // namespace tiltyard::server

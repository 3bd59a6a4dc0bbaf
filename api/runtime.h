// A coordinator's tables, and the platform that they run on.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "api/open_table.h"
#include "api/platform.h"

namespace tiltyard::api {

/// Safe on any thread. Its calls mean what `Coordinator`'s do.
class Runtime {
 public:
  Runtime(std::unique_ptr<Platform> platform, CoordinatorOptions options);

  absl::StatusOr<std::shared_ptr<OpenTable>> open(std::string_view location,
                                                  const TableOptions& options);
  void close(Duration grace);
  void close_table(const std::shared_ptr<OpenTable>& table, Duration grace);
  absl::Status drop_table(std::string_view location, const TableOptions& options);

 private:
  absl::StatusOr<std::shared_ptr<OpenTable>> find_or_spawn(const std::string& location,
                                                           const TableOptions& options);
  /// Call these two with the lock held.
  absl::Status check_available(const std::string& location) const;
  absl::StatusOr<std::shared_ptr<io::Store>> open_store(const std::string& location,
                                                        const TableOptions& options,
                                                        std::string pinned_folder);
  void end_actors(Duration grace);

  std::unique_ptr<Platform> platform_;
  io::EventLoopPtr simulated_ = platform_->event_loop();
  std::shared_ptr<CallbackThread> callbacks_;
  std::once_flag closed_;

  std::mutex mutex_;
  bool closing_ = false;
  std::shared_ptr<actors::KeyMemory> key_memory_;
  std::map<std::string, std::shared_ptr<OpenTable>> tables_;  // By canonical location.
  /// Tables that `close_table` is draining, once for each such call.
  std::multiset<const OpenTable*> being_closed_;
  std::condition_variable table_closed_;
  std::set<std::string> being_dropped_;
};

}  // namespace tiltyard::api

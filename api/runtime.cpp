#include "api/runtime.h"

#include <future>
#include <tuple>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "core/base/status.h"
#include "io/async/block_on.h"
#include "io/store/location.h"
#include "io/table/drop.h"

namespace tiltyard::api {
namespace {

constexpr int kMaxOpenAttempts = 8;

absl::Status check_table_options(const TableOptions& options) {
  if (options.max_in_flight == 0) return core::invalid("max_in_flight must be at least 1");
  for (const auto& [name, span] : {std::pair("publish_interval", options.publish_interval),
                                   std::pair("max_yield", options.max_yield)}) {
    if (span < Duration::zero() || span > std::chrono::hours(1))
      return core::invalid("%s must be from zero to an hour", name);
  }
  return absl::OkStatus();
}

auto comparable(const TableOptions& options) {
  return std::tie(options.storage, options.sync, options.check_files, options.publish_interval,
                  options.max_yield, options.max_in_flight, options.max_in_flight_bytes,
                  options.others_keep_row_order);
}

std::future<void> drain(const OpenTable& table, Duration grace) {
  const auto done = std::make_shared<std::promise<void>>();
  table.pipeline->close(grace, [done] { done->set_value(); });
  return io::future_of(*done, table.simulated);
}

}  // namespace

Runtime::Runtime(std::unique_ptr<Platform> platform, CoordinatorOptions options)
    : platform_(std::move(platform)),
      callbacks_(std::make_shared<CallbackThread>(std::move(options.log_sink), simulated_)),
      key_memory_(std::make_shared<actors::KeyMemory>(options.max_key_index_bytes)) {}

absl::StatusOr<std::shared_ptr<OpenTable>> Runtime::open(std::string_view location,
                                                         const TableOptions& options) {
  RETURN_IF_ERROR(check_table_options(options));
  ASSIGN_OR_RETURN(const std::string canonical, io::canonical_location(location));
  absl::Status status;
  // A table may have been made again since this coordinator opened it, or be closed meanwhile.
  for (int attempt = 0; attempt < kMaxOpenAttempts; ++attempt) {
    ASSIGN_OR_RETURN(std::shared_ptr<OpenTable> table, find_or_spawn(canonical, options));
    status = table->refresh();
    const std::scoped_lock lock(mutex_);
    --table->openers;
    table->handed_out |= status.ok();
    if (status.ok()) return table;
    const bool broken = !table->pipeline->health().ok();
    const auto listed = tables_.find(canonical);
    const bool closed =
        listed == tables_.end() || listed->second != table || being_closed_.contains(table.get());
    if (!closed && (broken || (!table->handed_out && table->openers == 0))) {
      table->pipeline->stop();
      tables_.erase(listed);
    }
    if (!broken && !closed) break;
  }
  return status;
}

absl::StatusOr<std::shared_ptr<OpenTable>> Runtime::find_or_spawn(const std::string& location,
                                                                  const TableOptions& options) {
  std::unique_lock lock(mutex_);
  // In a simulation the closing call is further up this very stack, so waiting for it cannot help.
  table_closed_.wait(lock, [&] {
    const auto found = tables_.find(location);
    return simulated_ || !check_available(location).ok() || found == tables_.end() ||
           !being_closed_.contains(found->second.get());
  });
  RETURN_IF_ERROR(check_available(location));
  if (const auto found = tables_.find(location); found != tables_.end()) {
    if (comparable(found->second->options) != comparable(options))
      return core::invalid("%s is already open, with other options", location);
    ++found->second->openers;
    return found->second;
  }
  ASSIGN_OR_RETURN(const auto store, open_store(location, options, core::kVersionsFolder));
  const auto log = [callbacks = callbacks_, location](Severity severity,
                                                      const std::string& message) {
    callbacks->log(severity, location + ": " + message);
  };
  actors::Environment environment{
      .store = store, .log = log, .key_memory = key_memory_, .options = options};
  // On a local disk we never yield. A rival's attempt is over in a millisecond, and each look for
  // one would read the whole of `_transactions/`.
  if (io::scheme_of(location).empty()) environment.options.max_yield = {};
  auto pipeline = platform_->spawn(std::move(environment));
  return tables_[location] = std::make_shared<OpenTable>(OpenTable{.simulated = simulated_,
                                                                   .options = options,
                                                                   .store = store,
                                                                   .callbacks = callbacks_,
                                                                   .pipeline = std::move(pipeline),
                                                                   .openers = 1});
}

absl::Status Runtime::check_available(const std::string& location) const {
  if (closing_) return absl::CancelledError("the coordinator is closed");
  if (!being_dropped_.contains(location)) return absl::OkStatus();
  return absl::UnavailableError(location + " is being dropped");
}

absl::StatusOr<std::shared_ptr<io::Store>> Runtime::open_store(const std::string& location,
                                                               const TableOptions& options,
                                                               std::string pinned_folder) {
  return platform_->open_store(location, {.settings = options.storage,
                                          .sync = options.sync,
                                          .pinned_folder = std::move(pinned_folder),
                                          .refresh_credentials = options.refresh_credentials});
}

void Runtime::close(Duration grace) {
  // In a simulation the first call may be further up this very stack, and cannot be waited for.
  if (simulated_ && closing_) return;
  std::call_once(closed_, [&] { end_actors(grace); });
  callbacks_->finish();
}

void Runtime::close_table(const std::shared_ptr<OpenTable>& table, Duration grace) {
  std::unique_lock lock(mutex_);
  const auto mark = being_closed_.insert(table.get());
  lock.unlock();
  drain(*table, grace).wait();
  // The table stays in `tables_` while it drains. If the coordinator is closed meanwhile, it must
  // find the actors and stop them before their system ends.
  lock.lock();
  if (std::erase_if(tables_, [&](const auto& listed) { return listed.second == table; }) > 0) {
    table->pipeline->stop();
  }
  being_closed_.erase(mark);
  table_closed_.notify_all();
}

absl::Status Runtime::drop_table(std::string_view location, const TableOptions& options) {
  ASSIGN_OR_RETURN(const std::string canonical, io::canonical_location(location));
  RETURN_IF_ERROR(core::about(canonical, io::check_has_no_linked_folder(canonical)));
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(check_available(canonical));
  ASSIGN_OR_RETURN(const auto store, open_store(canonical, options, /*pinned_folder=*/""));
  const auto listed = tables_.find(canonical);
  const std::shared_ptr<OpenTable> table = listed == tables_.end() ? nullptr : listed->second;
  being_dropped_.insert(canonical);
  lock.unlock();
  const absl::Cleanup unmark = [&] {
    lock.lock();
    being_dropped_.erase(canonical);
  };

  if (table) close_table(table, Duration::zero());
  return core::about(canonical, io::block_on(store, io::drop_table, simulated_));
}

void Runtime::end_actors(Duration grace) {
  std::unique_lock lock(mutex_);
  closing_ = true;
  const auto tables = std::exchange(tables_, {});
  lock.unlock();

  std::vector<std::future<void>> drained;
  drained.reserve(tables.size());
  for (const auto& [location, table] : tables) drained.push_back(drain(*table, grace));
  for (const auto& future : drained) future.wait();
  for (const auto& [location, table] : tables) table->pipeline->stop();
  platform_->stop();
}

}  // namespace tiltyard::api

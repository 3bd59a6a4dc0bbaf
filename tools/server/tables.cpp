#include "tools/server/tables.h"

#include <atomic>
#include <memory>

#include <spdlog/spdlog.h>

namespace tiltyard::server {
namespace {

/// The library keeps a refresh's callback until storage answers, even if its call has ended.
constexpr std::size_t kMaxRefreshesPerTable = 1 << 17;

}  // namespace

io::Task<absl::StatusOr<TablePin>> Tables::open(Call& call, const std::string& name) {
  if (TablePin pin = cache_.find_open(name)) co_return pin;
  const auto work = [&] { return cache_.open(name); };
  co_return co_await run(call, name, work);
}

io::Task<absl::Status> Tables::refresh(Call& call, const TablePin& pin) {
  if (call.is_abandoned()) co_return caller_has_gone();
  if (*pin->refreshes >= kMaxRefreshesPerTable)
    co_return absl::ResourceExhaustedError("too many calls have waited for the table's storage");
  const io::Pending<absl::Status> status;
  const auto is_over = std::make_shared<std::atomic<bool>>(false);
  const auto end = [is_over, done = status.completion(call.post())](const absl::Status& result) {
    if (!is_over->exchange(true)) done(result);
  };
  ++*pin->refreshes;
  pin->table.refresh_async([end, refreshes = pin->refreshes](const absl::Status& result) {
    --*refreshes;
    end(result);
  });
  const auto ended = call.wait_for(status, [&end] { end(caller_has_gone()); });
  co_return co_await ended;
}

io::Task<bool> Tables::close_if_dropped(Call& call, const TablePin& pin, absl::Status refreshed) {
  // A pipeline that has died is opened afresh too, unless that would forget an epoch.
  const bool died = absl::IsInternal(refreshed) && !pin->stays_open;
  if (!is_table_replaced(refreshed) && !died) co_return false;
  spdlog::warn("{} has failed: {}", pin->name, std::string(refreshed.message()));
  const auto work = [&] {
    cache_.close(pin);
    return absl::OkStatus();
  };
  const absl::Status closed = co_await run(call, pin->name, work);
  co_return closed.ok();
}

io::Task<absl::Status> Tables::check_creation(Call& call, const std::string& name) {
  const auto work = [&] { return creations_.check(name); };
  co_return co_await run(call, name, work);
}

io::Task<absl::StatusOr<Creations::Claim>> Tables::claim_creation(Call& call,
                                                                  const std::string& name) {
  const auto work = [&] { return creations_.claim(name); };
  co_return co_await run(call, name, work);
}

io::Task<absl::Status> Tables::drop(Call& call, const std::string& name) {
  const auto work = [&] { return cache_.drop(name, [&call] { return !call.is_cancelled(); }); };
  co_return co_await run(call, name, work);
}

}  // namespace tiltyard::server

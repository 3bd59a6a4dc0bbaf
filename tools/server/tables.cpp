#include "tools/server/tables.h"

#include <spdlog/spdlog.h>

namespace tiltyard::server {

io::Task<absl::StatusOr<TablePin>> Tables::open(const Call& call, const std::string& name) {
  if (TablePin pin = cache_.find_open(name)) co_return pin;
  const auto work = [&] { return cache_.open(name); };
  co_return co_await run(call, name, work);
}

io::Pending<absl::Status> Tables::refresh(const Call& call, const TablePin& pin) {
  io::Pending<absl::Status> status;
  pin->table.refresh_async(status.completion(call.post()));
  return status;
}

io::Task<bool> Tables::close_if_dropped(const Call& call, const TablePin& pin,
                                        absl::Status refreshed) {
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

io::Task<absl::Status> Tables::check_creation(const Call& call, const std::string& name) {
  const auto work = [&] { return creations_.check(name); };
  co_return co_await run(call, name, work);
}

io::Task<absl::StatusOr<Creations::Claim>> Tables::claim_creation(const Call& call,
                                                                  const std::string& name) {
  const auto work = [&] { return creations_.claim(name); };
  co_return co_await run(call, name, work);
}

io::Task<absl::Status> Tables::drop(const Call& call, const std::string& name) {
  const auto work = [&] { return cache_.drop(name, [&call] { return !call.is_cancelled(); }); };
  co_return co_await run(call, name, work);
}

}  // namespace tiltyard::server

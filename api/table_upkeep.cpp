// The calls of Table that go to the upkeep actor.

#include <future>
#include <memory>
#include <utility>

#include <absl/strings/escaping.h>

#include "actors/messages.h"
#include "api/open_table.h"
#include "core/base/bytes.h"
#include "core/base/status.h"
#include "tiltyard/table.h"

namespace tiltyard {
namespace {

/// Gives the request its completion, and waits for that.
template <class Result, class Request>
Result ask_upkeep(const api::OpenTable& table, Request request) {
  RETURN_IF_ERROR(table.pipeline->health());
  const auto promise = std::make_shared<std::promise<Result>>();
  request.done = std::make_shared<actors::CompletionOf<Result>>(
      [promise](Result result) { promise->set_value(std::move(result)); });
  std::future<Result> result = io::future_of(*promise, table.simulated);
  // No hold is kept on the completion, so that it reports an error if the request is dropped.
  table.pipeline->ask_upkeep({std::move(request)});
  return result.get();
}

absl::Status check_lease_duration(Duration duration) {
  if (duration > Duration::zero() && duration <= LeaseOptions::kMaxDuration)
    return absl::OkStatus();
  return core::invalid("a lease must last for more than zero and at most 24 hours");
}

absl::StatusOr<core::LeaseId> parse_lease_id(std::string_view text) {
  if (const std::optional<core::LeaseId> id = core::LeaseId::parse(text)) return *id;
  return core::invalid("\"%s\" is not the id of a lease",
                       absl::Utf8SafeCHexEscape(core::to_absl(text.substr(0, 100))));
}

}  // namespace

absl::StatusOr<UpkeepReport> Table::upkeep() const {
  ASSIGN_OR_RETURN(const Snapshot head, refresh());
  if (head.version().number == 0) return absl::NotFoundError("there is no table to keep up");
  return ask_upkeep<absl::StatusOr<UpkeepReport>>(*table_, actors::RunUpkeep{});
}

absl::StatusOr<Lease> Table::lease(const LeaseOptions& options) const {
  RETURN_IF_ERROR(check_lease_duration(options.duration));
  if (options.pauses_writes_for < Duration::zero() ||
      options.pauses_writes_for > LeaseOptions::kMaxPause)
    return core::invalid("pauses_writes_for must be from zero to 10 minutes");
  return ask_upkeep<absl::StatusOr<Lease>>(*table_, actors::TakeLease{options});
}

absl::Status Table::renew_lease(std::string_view id, Duration duration) const {
  RETURN_IF_ERROR(check_lease_duration(duration));
  ASSIGN_OR_RETURN(const core::LeaseId lease, parse_lease_id(id));
  return ask_upkeep<absl::Status>(*table_, actors::RenewLease{lease, duration});
}

absl::Status Table::release_lease(std::string_view id) const {
  ASSIGN_OR_RETURN(const core::LeaseId lease, parse_lease_id(id));
  return ask_upkeep<absl::Status>(*table_, actors::ReleaseLease{lease});
}

}  // namespace tiltyard

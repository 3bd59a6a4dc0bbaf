#include "actors/upkeep/pipeline_client.h"

#include <memory>
#include <utility>

#include "core/base/uuid.h"
#include "core/change/barrier.h"

namespace tiltyard::actors {

Task<absl::StatusOr<core::Head>> PipelineClient::refresh() const {
  const io::Pending<absl::Status> refreshed;
  services_.peers.log_writer(
      Refresh{std::make_shared<Completion>(refreshed.completion(services_.post))});
  CO_RETURN_IF_ERROR(co_await refreshed);
  co_return head();
}

Task<Outcome> PipelineClient::commit(pb::Transaction transaction, Version read,
                                     const char* purpose) {
  const std::string uuid = core::uuid_from(random_seed(*environment_.entropy));
  Submit submit{.arrivals = std::vector<Arrival>(1), .in_flight = 0};
  Arrival& arrival = submit.arrivals.front();
  Transaction& own =
      arrival.transactions.emplace_back(Transaction::from_proto(std::move(transaction)).value());
  own.set_read_version(read).set_uuid(uuid).set_property(core::kUpkeepProperty, purpose);
  own.intent().keeps_row_order = own.to_proto().has_rewrite();

  const io::Pending<Outcome> outcome;
  arrival.digest = core::pack_and_digest(arrival.transactions);
  arrival.bytes = own.deep_size();
  arrival.caller = ++last_id_;
  arrival.is_upkeep = true;
  // Each uuid is submitted once, so no earlier submission of it can be in doubt.
  arrival.outcome = std::make_shared<PendingOutcome>(
      last_id_, uuid, std::make_shared<UuidsInDoubt>(), outcome.completion(services_.post));
  arrival.timing.submitted = services_.timers.now();
  services_.peers.writer(std::move(submit));
  co_return co_await outcome;
}

Task<Nothing> PipelineClient::pause_and_drain(std::uint64_t id, Instant until) const {
  const io::Pending<absl::Status> drained;
  services_.peers.writer(
      Pause{id, until, std::make_shared<Completion>(drained.completion(services_.post))});
  (co_await drained).IgnoreError();  // It fails only if the actors are ending.
  co_return Nothing{};
}

Task<Nothing> PipelineClient::sleep(absl::Duration duration) const {
  const io::Pending<Nothing> woken;
  services_.timers.at(services_.timers.now() + absl::ToChronoNanoseconds(duration),
                      [wake = woken.completion(services_.post)] { wake({}); });
  co_return co_await woken;
}

}  // namespace tiltyard::actors

#include "actors/upkeep/lease_keeper.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace tiltyard::actors {
namespace {

/// On a table that keeps its versions very briefly, the head can expire before it is leased.
constexpr int kMaxHeadsTried = 4;

}  // namespace

LeaseKeeper::LeaseKeeper(const ActorServices& services, const Environment& environment,
                         const PipelineClient& pipeline, io::AsyncMutex& merge_turn)
    : services_(services),
      environment_(environment),
      pipeline_(pipeline),
      merge_turn_(merge_turn),
      now_(std::bind_front(&Environment::wall_time, &environment)) {}

bool LeaseKeeper::is_idle() {
  io::forget_done(tasks_);
  return tasks_.empty();
}

Task<Nothing> LeaseKeeper::take(TakeLease request) {
  LeaseOptions& options = request.options;
  const bool pauses = options.pauses_writes_for > Duration::zero();
  options.holds_fragments |= pauses;
  const core::LeaseId id{.nonce = environment_.entropy->next() | 1};

  if (options.holds_fragments) co_await merge_turn_.lock();
  absl::StatusOr<Lease> lease = absl::UnavailableError("another lease has paused the writes");
  if (const Instant now = services_.timers.now(); !pauses || pause_.until <= now) {
    if (pauses) {
      const Instant limit = now + options.pauses_writes_for;
      pause_ = {id.nonce, std::min(limit, now + options.duration), limit};
      co_await pipeline_.pause_and_drain(id.nonce, pause_.until);
    }
    lease = co_await lease_a_version(options, id);
  }
  if (options.holds_fragments) merge_turn_.unlock();
  if (!lease.ok()) move_end_of_pause(id.nonce, Instant::min());
  request.done->complete(std::move(lease));
  co_return Nothing{};
}

Task<absl::StatusOr<Lease>> LeaseKeeper::lease_a_version(LeaseOptions options,
                                                         core::LeaseId id) const {
  for (int tries = 1;; ++tries) {
    CO_ASSIGN_OR_RETURN(const core::Head head, co_await pipeline_.refresh());
    id.version = options.version.value_or(head.version());
    if (id.version == 0 || id.version > head.version())
      co_return absl::NotFoundError(absl::StrFormat("the table has no version %d", id.version));
    // No earlier version has a higher id than the head.
    if (options.holds_fragments) id.held_below = head.state->next_fragment_id();
    auto state = co_await io::keep_lease(services_.files, head, id,
                                         absl::FromChrono(options.duration), now_);
    if (state.ok()) co_return Lease{id.text(), Snapshot(*std::move(state))};
    if (options.version || !absl::IsNotFound(state.status()) || tries == kMaxHeadsTried)
      co_return state.status();
  }
}

Task<Nothing> LeaseKeeper::renew(RenewLease request) {
  const auto state = co_await io::keep_lease(services_.files, pipeline_.head(), request.id,
                                             absl::FromChrono(request.duration), now_);
  if (state.ok()) move_end_of_pause(request.id.nonce, services_.timers.now() + request.duration);
  request.done->complete(state.status());
  co_return Nothing{};
}

void LeaseKeeper::move_end_of_pause(std::uint64_t nonce, Instant until) {
  if (pause_.nonce != nonce || pause_.until <= services_.timers.now()) return;
  pause_.until = std::min(until, pause_.limit);
  services_.peers.writer(Pause{.id = nonce, .until = pause_.until});
}

Task<Nothing> LeaseKeeper::release(ReleaseLease request) {
  move_end_of_pause(request.id.nonce, Instant::min());
  const absl::Status status = co_await io::release_lease(services_.files, request.id);
  if (request.done) request.done->complete(status);
  co_return Nothing{};
}

}  // namespace tiltyard::actors

#include "actors/pipeline.h"

#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "actors/shared/counted_store.h"
#include "actors/shell.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"

namespace tiltyard::actors {

struct Pipeline::Parts {
  const io::Clock* clock;
  std::shared_ptr<SharedState> shared;
  /// Held from admitting to sending, so that nothing that was admitted arrives after a Close.
  std::mutex mutex;
  std::optional<Actors> actors;  // Until stopped.
  core::SubmissionId last_id = 0;
  bool has_crashed = false;
};

namespace {

/// A span so long that adding it could overflow means never.
core::Instant deadline_after(core::Instant now, Duration span) {
  return span > core::Instant::max() / 2 ? core::Instant::max()
                                         : now + std::max(span, Duration::zero());
}

Outcome turned_away(const absl::Status& reason) {
  if (absl::IsInvalidArgument(reason)) return core::refusal(reason);
  Outcome outcome = core::failure(std::string(reason.message()));
  outcome.retryable = absl::IsResourceExhausted(reason) || absl::IsUnavailable(reason);
  return outcome;
}

std::function<void(Outcome)> never_retryable(std::function<void(Outcome)> done) {
  return [done = std::move(done)](Outcome outcome) {
    outcome.retryable = false;
    done(std::move(outcome));
  };
}

}  // namespace

Pipeline::Pipeline(caf::actor_system& system, Environment environment)
    : parts_(std::make_unique<Parts>()) {
  parts_->clock = environment.clock;
  parts_->shared = std::make_shared<SharedState>(environment.options);
  environment.store =
      counted_store(std::move(environment.store), {parts_->shared, &parts_->shared->metrics});
  parts_->actors = spawn_actors(system, environment, parts_->shared);
}

Pipeline::~Pipeline() { stop(); }

void Pipeline::submit(std::vector<Submission> submissions) {
  std::vector<Arrival> arrivals;
  arrivals.reserve(submissions.size());
  const core::Instant now = parts_->clock->steady();
  const std::uint64_t this_thread = std::hash<std::thread::id>()(std::this_thread::get_id());
  for (Submission& submission : submissions) {
    Arrival& arrival = arrivals.emplace_back(Arrival{
        .transactions = std::move(submission.transactions),
        .steps = std::move(submission.steps),
        .expect_version = submission.options.expect_version,
        .take_over = submission.take_over,
        .caller = submission.options.caller.value_or(this_thread),
        .pause_id = core::LeaseId::parse(submission.options.lease).value_or(core::LeaseId()).nonce,
        .timing = {.submitted = now}});
    arrival.digest = core::pack_and_digest(arrival.transactions);
    for (const Transaction& transaction : arrival.transactions)
      arrival.bytes += transaction.deep_size();
    if (submission.options.timeout)
      arrival.timing.deadline = deadline_after(now, *submission.options.timeout);
  }

  const std::shared_ptr<SharedState>& shared = parts_->shared;
  const std::shared_ptr<const UuidsInDoubt> in_doubt(shared, &shared->in_doubt);
  // Callbacks must not run under the lock. So refusals wait here, and a hold is kept on each
  // admitted outcome, which would otherwise give up as soon as a dead writer dropped its message.
  std::vector<std::pair<PendingOutcomePtr, Outcome>> refused;
  std::vector<PendingOutcomePtr> admitted;
  admitted.reserve(arrivals.size());

  std::unique_lock lock(parts_->mutex);
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    Arrival& arrival = arrivals[i];
    const bool empty = arrival.transactions.empty();
    const bool gives_lease = arrival.pause_id != 0;
    const auto pending = [&](std::function<void(Outcome)> done) {
      return std::make_shared<PendingOutcome>(++parts_->last_id,
                                              empty ? "" : arrival.transactions.front().uuid(),
                                              in_doubt, std::move(done));
    };
    const absl::Status status =
        empty ? core::invalid("there is no transaction to commit")
              : shared->admission.admit(arrival.bytes, arrival.timing, gives_lease);
    if (!status.ok()) {
      if (absl::IsResourceExhausted(status)) shared->metrics.count(core::Counter::kOverload);
      auto done = std::move(submissions[i].done);
      if (parts_->has_crashed) done = never_retryable(std::move(done));
      refused.emplace_back(pending(std::move(done)), turned_away(status));
      continue;
    }
    arrival.outcome =
        admitted.emplace_back(pending([shared, gives_lease, bytes = arrival.bytes,
                                       done = std::move(submissions[i].done)](Outcome outcome) {
          shared->admission.release(bytes, gives_lease);
          done(std::move(outcome));
        }));
  }
  std::erase_if(arrivals, [](const Arrival& arrival) { return !arrival.outcome; });
  if (!arrivals.empty()) {
    parts_->actors->peers.writer(Submit{std::move(arrivals), shared->admission.in_flight()});
  }
  lock.unlock();
  for (auto& [pending, outcome] : refused) pending->answer(std::move(outcome));
}

void Pipeline::refresh(std::function<void(absl::Status)> done) {
  const auto completion = std::make_shared<Completion>(std::move(done));
  if (const absl::Status broken = health(); !broken.ok()) {
    completion->complete(broken);
    return;
  }
  const std::scoped_lock lock(parts_->mutex);
  if (!parts_->shared->admission.is_closed()) parts_->actors->peers.log_writer(Refresh{completion});
}

void Pipeline::ask_upkeep(const UpkeepRequest& request) {
  const std::scoped_lock lock(parts_->mutex);
  if (!parts_->shared->admission.is_closed()) parts_->actors->peers.upkeep(request);
}

core::Head Pipeline::full_head() const { return parts_->shared->head.get(); }

std::shared_ptr<VisibleHead> Pipeline::visible_head() const {
  return {parts_->shared, &parts_->shared->head};
}

absl::Status Pipeline::health() const { return parts_->shared->admission.health(); }

void Pipeline::close(Duration grace, std::function<void()> done) {
  const auto completion = std::make_shared<Completion>(
      [done = std::move(done)](const absl::Status& /*status*/) { done(); });
  const std::scoped_lock lock(parts_->mutex);
  parts_->shared->admission.close();
  if (parts_->actors)
    parts_->actors->peers.writer(Close{deadline_after(parts_->clock->steady(), grace), completion});
}

void Pipeline::stop() {
  std::unique_lock lock(parts_->mutex);
  parts_->shared->admission.close();
  const std::optional<Actors> actors = std::exchange(parts_->actors, std::nullopt);
  lock.unlock();
  if (actors) actors->stop();
}

void Pipeline::crash() {
  stop();
  const std::scoped_lock lock(parts_->mutex);
  parts_->has_crashed = true;
}

Statistics Pipeline::statistics() const {
  Statistics statistics = parts_->shared->metrics.statistics();
  statistics.in_flight = parts_->shared->admission.in_flight();
  statistics.fragments = head()->fragments.size();
  return statistics;
}

}  // namespace tiltyard::actors

#include "actors/pipeline.h"

#include <mutex>
#include <optional>
#include <utility>

#include "actors/counted_store.h"
#include "actors/shell.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"

namespace tiltyard::actors {

struct Pipeline::Parts {
  /// A span too long to add is forever.
  Instant after(Duration span) const {
    const Instant now = clock->steady();
    return span > Instant::max() / 2 ? Instant::max() : now + std::max(span, Duration::zero());
  }

  const io::Clock* clock;
  std::shared_ptr<Board> board;
  /// Held from admitting to sending, so that nothing that was admitted arrives after a Close.
  std::mutex mutex;
  std::optional<Actors> actors;  // Until stopped.
};

namespace {

Outcome turned_away(const absl::Status& reason) {
  if (absl::IsInvalidArgument(reason)) return core::refusal(reason);
  Outcome outcome = core::failure(std::string(reason.message()));
  outcome.retryable = absl::IsResourceExhausted(reason) || absl::IsUnavailable(reason);
  return outcome;
}

}  // namespace

Pipeline::Pipeline(caf::actor_system& system, Environment environment)
    : parts_(std::make_unique<Parts>()) {
  parts_->clock = environment.clock;
  parts_->board = std::make_shared<Board>(environment.options);
  environment.store = counted_store(std::move(environment.store), parts_->board);
  parts_->actors = spawn_actors(system, environment, parts_->board);
}

Pipeline::~Pipeline() { stop(); }

void Pipeline::submit(std::vector<Submission> submissions) {
  std::vector<Arrival> arrivals;
  arrivals.reserve(submissions.size());
  for (Submission& submission : submissions) {
    Arrival& arrival =
        arrivals.emplace_back(Arrival{.transactions = std::move(submission.transactions),
                                      .steps = std::move(submission.steps),
                                      .expect_version = submission.options.expect_version,
                                      .take_over = submission.take_over});
    for (const Transaction& transaction : arrival.transactions)
      arrival.bytes += transaction.deep_size();
    if (submission.options.timeout) arrival.deadline = parts_->after(*submission.options.timeout);
  }

  std::vector<std::pair<Submission*, Outcome>> refused;
  std::unique_lock lock(parts_->mutex);
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    Arrival& arrival = arrivals[i];
    const bool empty = arrival.transactions.empty();
    const std::string uuid = empty ? "" : arrival.transactions.front().uuid();
    const absl::Status admitted = empty ? core::invalid("there is no transaction to commit")
                                        : parts_->board->admit(arrival.bytes);
    if (!admitted.ok()) {
      refused.emplace_back(&submissions[i], turned_away(admitted)).second.uuid = uuid;
      continue;
    }
    arrival.ticket = std::make_shared<core::Ticket>(
        uuid, [board = parts_->board, bytes = arrival.bytes,
               done = std::move(submissions[i].done)](Outcome outcome) {
          board->release(bytes);
          board->allow_for_earlier_submission(outcome);
          done(std::move(outcome));
        });
  }
  std::erase_if(arrivals, [](const Arrival& arrival) { return !arrival.ticket; });
  // Should the writer be dead, these answer only once the lock is free.
  std::vector<core::TicketPtr> tickets;
  tickets.reserve(arrivals.size());
  for (const Arrival& arrival : arrivals) tickets.push_back(arrival.ticket);
  if (!arrivals.empty())
    parts_->actors->peers.writer(Submit{std::move(arrivals), parts_->clock->steady()});
  lock.unlock();
  for (auto& [submission, outcome] : refused) {
    parts_->board->allow_for_earlier_submission(outcome);
    submission->done(std::move(outcome));
  }
}

void Pipeline::refresh(std::function<void(absl::Status)> done) {
  const auto completion = std::make_shared<Completion>(std::move(done));
  if (const absl::Status broken = health(); !broken.ok()) {
    completion->complete(broken);
    return;
  }
  const std::scoped_lock lock(parts_->mutex);
  if (!parts_->board->closing()) parts_->actors->peers.log_writer(Refresh{completion});
}

core::Head Pipeline::full_head() const { return parts_->board->head(); }

absl::Status Pipeline::health() const { return parts_->board->health(); }

void Pipeline::close(Duration grace, std::function<void()> done) {
  const auto completion = std::make_shared<Completion>(
      [done = std::move(done)](const absl::Status& /*status*/) { done(); });
  const std::scoped_lock lock(parts_->mutex);
  parts_->board->close();
  if (parts_->actors) parts_->actors->peers.writer(Close{parts_->after(grace), completion});
}

void Pipeline::stop() {
  std::unique_lock lock(parts_->mutex);
  parts_->board->close();
  const std::optional<Actors> actors = std::exchange(parts_->actors, std::nullopt);
  lock.unlock();
  if (actors) actors->stop();
}

Statistics Pipeline::statistics() const { return parts_->board->statistics(); }

}  // namespace tiltyard::actors

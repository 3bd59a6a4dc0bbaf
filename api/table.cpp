// The calls of Table that go through the pipeline.
#include "tiltyard/table.h"

#include <utility>

#include <absl/cleanup/cleanup.h>

#include "api/first_submission.h"
#include "api/open_table.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"

namespace tiltyard {
namespace {

/// The callback thread serves every table, and carries log messages too, so it may hold this many
/// callbacks beyond one table's `max_in_flight`.
constexpr std::size_t kSpareCallbacks = 65'536;

/// Names one call that submits. A thread's id alone would not do, since in a simulation the actors
/// run on their caller's thread.
struct SubmitCall {
  friend bool operator==(const SubmitCall&, const SubmitCall&) = default;

  std::thread::id thread;
  std::uint64_t number = 0;
};

thread_local std::uint64_t submit_calls_made = 0;
thread_local SubmitCall submit_call_under_way;

template <class Element>
std::vector<Element> only(Element element) {
  std::vector<Element> elements;
  elements.push_back(std::move(element));
  return elements;
}

}  // namespace

Version Table::version() const { return table_->pipeline->head()->version(); }

Snapshot Table::snapshot() const { return Snapshot(table_->pipeline->head()); }

absl::StatusOr<Snapshot> Table::refresh() const {
  RETURN_IF_ERROR(table_->refresh());
  return snapshot();
}

void Table::refresh_async(std::function<void(absl::Status)> done) const {
  table_->pipeline->refresh(
      [callbacks = table_->callbacks, done = std::move(done)](absl::Status status) {
        if (done) callbacks->post([done, status = std::move(status)] { done(status); });
      });
}

Outcome Table::commit(Transaction transaction, const CommitOptions& options) const {
  return commit_async(std::move(transaction), options).get();
}

std::future<Outcome> Table::commit_async(Transaction transaction,
                                         const CommitOptions& options) const {
  return commit_atomic_async(only(std::move(transaction)), options);
}

void Table::commit_async(Transaction transaction, const CommitOptions& options,
                         Callback done) const {
  commit_atomic_async(only(std::move(transaction)), options, std::move(done));
}

std::vector<std::future<Outcome>> Table::commit_all(std::vector<Transaction> transactions,
                                                    const CommitOptions& options) const {
  std::vector<actors::Submission> submissions;
  std::vector<std::future<Outcome>> outcomes;
  submissions.reserve(transactions.size());
  outcomes.reserve(transactions.size());
  api::FirstSubmission::note(transactions, *this);
  for (Transaction& transaction : transactions) {
    submissions.push_back({only(std::move(transaction)), options});
    outcomes.push_back(api::promise_outcome(*table_, submissions.back()));
  }
  table_->pipeline->submit(std::move(submissions));
  return outcomes;
}

Outcome Table::commit_atomic(std::vector<Transaction> transactions,
                             const CommitOptions& options) const {
  return commit_atomic_async(std::move(transactions), options).get();
}

std::future<Outcome> Table::commit_atomic_async(std::vector<Transaction> transactions,
                                                const CommitOptions& options) const {
  api::FirstSubmission::note(transactions, *this);
  return api::submit(*table_, {std::move(transactions), options});
}

void Table::commit_atomic_async(std::vector<Transaction> transactions, const CommitOptions& options,
                                Callback done) const {
  if (!done) done = [](const Outcome& /*outcome*/) {};
  api::FirstSubmission::note(transactions, *this);
  // The callback may drop the last handle.
  const std::shared_ptr<api::OpenTable> table = table_;
  if (table->callbacks->backlog() >= table->options.max_in_flight + kSpareCallbacks) {
    Outcome overloaded = core::failure("overload: too many callbacks are waiting to run");
    if (!transactions.empty()) overloaded.uuid = transactions.front().uuid();
    table->callbacks->run_now([done = std::move(done), overloaded] { done(overloaded); });
    return;
  }
  const SubmitCall this_call{std::this_thread::get_id(), ++submit_calls_made};
  const absl::Cleanup restore = [outer = std::exchange(submit_call_under_way, this_call)] {
    submit_call_under_way = outer;
  };
  // An outcome that arrives within this call was refused by admission. Its callback runs at once,
  // so that a flood of refusals cannot fill the callback thread's queue.
  auto deliver = [callbacks = table->callbacks, done = std::move(done),
                  this_call](Outcome outcome) mutable {
    std::function<void()> call = [done = std::move(done), outcome = std::move(outcome)]() mutable {
      done(std::move(outcome));
    };
    if (submit_call_under_way == this_call) {
      callbacks->run_now(std::move(call));
    } else {
      callbacks->post(std::move(call));
    }
  };
  table->pipeline->submit(only(actors::Submission{
      .transactions = std::move(transactions), .options = options, .done = std::move(deliver)}));
}

absl::StatusOr<std::uint64_t> Table::take_over() const {
  ASSIGN_OR_RETURN(const Snapshot head, refresh());
  if (head.version().number == 0) return absl::NotFoundError("there is no table to take over");
  const Outcome outcome =
      api::submit(*table_, {.transactions = only(Transaction(head.version(), pb::UpdateConfig())),
                            .take_over = true})
          .get();
  if (outcome.committed()) return outcome.epoch;
  const bool unknown = outcome.status == Outcome::Status::kUnknown;
  return absl::Status(unknown ? absl::StatusCode::kUnknown : absl::StatusCode::kUnavailable,
                      outcome.message);
}

Statistics Table::statistics() const { return table_->pipeline->statistics(); }

}  // namespace tiltyard

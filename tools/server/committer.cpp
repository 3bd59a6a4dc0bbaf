#include "tools/server/committer.h"

#include <utility>
#include <vector>

#include <spdlog/spdlog.h>

#include "core/base/status.h"
#include "tools/common/printable.h"
#include "tools/common/unsubmitted.h"
#include "tools/server/messages.h"

namespace tiltyard::server {
namespace {

std::future<Outcome> ready_future(Outcome outcome) {
  std::promise<Outcome> promise;
  promise.set_value(std::move(outcome));
  return promise.get_future();
}

std::future<Outcome> refused(const absl::Status& error) {
  Outcome outcome = tools::unsubmitted(error, "");
  outcome.retryable = outcome.status == Outcome::Status::kFailed;
  return ready_future(std::move(outcome));
}

}  // namespace

PendingCommit Committer::start(v1::CommitRequest request, std::optional<Duration> timeout) {
  PendingCommit pending;
  const absl::Status status = submit(std::move(request), timeout, pending);
  if (!status.ok()) pending.outcome = refused(status);
  return pending;
}

PendingCommit Committer::start(const v1::ReserveRequest& request, std::optional<Duration> timeout) {
  PendingCommit pending;
  const auto reserve = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(pending.pin, tables_.open(request.table()));
    const Table& table = pending.pin->table;
    ASSIGN_OR_RETURN(const Snapshot head, table.refresh());
    Transaction transaction = Transaction::reserve_fragments(head.version(), request.count());
    if (!request.key().empty()) transaction.set_key(request.key());
    pending.outcome = table.commit_async(std::move(transaction), {.timeout = timeout});
    return absl::OkStatus();
  };
  if (const absl::Status status = reserve(); !status.ok()) pending.outcome = refused(status);
  return pending;
}

absl::Status Committer::submit(v1::CommitRequest request, std::optional<Duration> timeout,
                               PendingCommit& pending) {
  if (request.transactions().empty()) return core::invalid("the request has no transaction");
  ASSIGN_OR_RETURN(pending.pin, tables_.open(request.table()));
  const Table& table = pending.pin->table;
  // Another writer may have created it since it was opened. An error here is the commit's too.
  if (table.version().number == 0) table.refresh().IgnoreError();
  if (table.version().number == 0) {
    ASSIGN_OR_RETURN(pending.creation, creations_.claim(request.table()));
  }

  std::vector<Transaction> transactions;
  transactions.reserve(request.transactions_size());
  for (v1::StagedTransaction& staged : *request.mutable_transactions()) {
    RETURN_IF_ERROR(check_confined(staged, table.snapshot()));
    ASSIGN_OR_RETURN(Transaction transaction, from_message(std::move(staged)));
    transactions.push_back(std::move(transaction));
  }
  // An atomic commit is identified by the key of its first transaction.
  if (!request.key().empty()) transactions.front().set_key(request.key());

  CommitOptions options{.timeout = timeout};
  if (request.has_expect_version()) options.expect_version = request.expect_version();
  pending.outcome = transactions.size() == 1
                        ? table.commit_async(std::move(transactions.front()), options)
                        : ready_future(table.commit_atomic(std::move(transactions), options));
  return absl::OkStatus();
}

Outcome Committer::finish(PendingCommit pending) {
  Outcome outcome = pending.outcome.get();

  metrics_.count_outcome(outcome, std::chrono::steady_clock::now() - pending.arrival);
  if (outcome.committed() || !pending.pin) return outcome;

  const bool in_doubt = outcome.status == Outcome::Status::kUnknown;
  spdlog::log(in_doubt ? spdlog::level::warn : spdlog::level::debug, "{}: {} is {}: {}",
              pending.pin->name, tools::printable(outcome.uuid), to_string(outcome.status),
              tools::printable(outcome.message));
  if (outcome.retryable || tables_.close_if_dropped(pending.pin)) return outcome;
  // A closed coordinator calls its refusals final, but the client can retry with the next server.
  outcome.retryable = outcome.status == Outcome::Status::kFailed &&
                      absl::IsCancelled(pending.pin->table.refresh().status());
  return outcome;
}

}  // namespace tiltyard::server

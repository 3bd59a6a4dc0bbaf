#include "actors/writer/preparer.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "core/base/limits.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"
#include "core/change/diff.h"
#include "core/change/staged_files.h"
#include "core/resolve/member_of.h"
#include "io/table/staged_files.h"
#include "io/table/versions.h"

namespace tiltyard::actors {

struct Preparer::Job {
  bool sound() const { return member.fault.ok(); }

  std::vector<Transaction> transactions;
  core::PreparedCommit member;
  /// These two have an element for each transaction that has been begun.
  std::vector<core::Change> changes;
  std::vector<core::DiffNeeds> needs;
};

Preparer::Preparer(const Context& context)
    : context_(context),
      snapshots_(context.tuning().snapshots_kept, context.tuning().file_cache_bytes),
      deletions_(context.files, context.tuning().file_cache_bytes) {}

Task<Prepared> Preparer::prepare(std::vector<Arrival> batch, bool alone) {
  std::vector<Job> jobs;
  jobs.reserve(batch.size());
  ++batches_;
  for (Arrival& arrival : batch) {
    core::PreparedCommit member = core::member_of(arrival.transactions, std::move(arrival.ticket));
    member.steps = std::move(arrival.steps);
    member.batch = batches_;
    member.bytes = arrival.bytes;
    member.expect_version = arrival.expect_version;
    member.take_over = arrival.take_over;
    jobs.push_back({.transactions = std::move(arrival.transactions), .member = std::move(member)});
  }

  const States states = co_await read_states(jobs);
  for (Job& job : jobs) job.member.fault = begin(job, states);
  const core::Deletions deletions = co_await read_deletion_files(jobs);
  for (Job& job : jobs) {
    if (job.sound()) job.member.fault = co_await finish(job, states, deletions);
  }

  // A deferred check that fails costs the group a second try. With one such batch at a time, a
  // stream of bad files cannot keep a group from landing.
  const bool checks = context_.options().check_files;
  Prepared prepared{.checks_deferred = checks && alone && may_defer_checks(jobs)};
  std::vector<std::shared_ptr<core::PreparedCommit>> members;
  members.reserve(jobs.size());
  for (Job& job : jobs) {
    if (!job.sound()) job.member.staged_files.clear();
    members.push_back(std::make_shared<core::PreparedCommit>(std::move(job.member)));
  }
  prepared.members.assign(members.begin(), members.end());
  std::vector<absl::Status> checked(members.size());
  if (checks && !prepared.checks_deferred)
    checked = co_await io::check_staged_files(context_.files, prepared.members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i]->fault.Update(checked[i]);
    if (members[i]->fault.ok()) continue;
    members[i]->steps.clear();
    members[i]->staged_files.clear();
  }
  co_return prepared;
}

/// Checking beside the version's own writes saves a round trip. That is for a steady stream of
/// changes whose files the builder never reads, where a refusal leaves nothing for others to see.
bool Preparer::may_defer_checks(const std::vector<Job>& jobs) const {
  const auto folds = [](const core::ChangePtr& step) { return core::folds(*step); };
  return last_published_ == context_.board->head().version() &&
         std::ranges::all_of(
             jobs, [&](const Job& job) { return std::ranges::all_of(job.member.steps, folds); });
}

void Preparer::remember(const core::Candidate& candidate) {
  if (!candidate.has_version()) return;
  last_published_ = candidate.head.version();
  snapshots_.add(candidate.head.state, *candidate.base.state);
  deletions_.remember(candidate.deletions);
}

Task<Preparer::States> Preparer::read_states(const std::vector<Job>& jobs) {
  const core::Head head = context_.board->head();
  States states = {{head.version(), head.state}};
  states.emplace(0, std::make_shared<const core::TableState>());
  std::set<std::uint64_t> missing;
  const auto want = [&](std::uint64_t number) {
    if (states.contains(number)) return;
    if (core::StatePtr state = snapshots_.find(number)) {
      states.emplace(number, std::move(state));
    } else {
      missing.insert(number);
    }
  };
  for (const Job& job : jobs) {
    for (const Transaction& transaction : job.transactions) {
      want(transaction.read_version().number);
      want(transaction.to_proto().restore().version());
    }
  }

  const std::size_t at_once =
      io::versions_that_fit(*head.state, context_.tuning().versions_read_at_once);
  while (!missing.empty()) {
    std::map<std::uint64_t, Task<absl::StatusOr<core::VersionPtr>>> reads;
    while (!missing.empty() && reads.size() < at_once) {
      const std::uint64_t number = missing.extract(missing.begin()).value();
      reads.emplace(number, io::read_version_of(context_.files, head, number));
    }
    for (const auto& read : reads) {
      const auto version = co_await read.second;
      if (version.ok()) snapshots_.add((*version)->state, *head.state);
      states.emplace(read.first, version.ok() ? absl::StatusOr<core::StatePtr>((*version)->state)
                                              : version.status());
    }
  }
  co_return states;
}

absl::Status Preparer::begin(Job& job, const States& states) {
  if (job.member.take_over) {
    job.member.reads.clear();
    job.changes.push_back(
        {.transaction = job.transactions.front().to_proto(), .read_state = *states.at(0)});
    job.changes.back().transaction.clear_uuid();
    job.needs.emplace_back();
    return absl::OkStatus();
  }
  // A staging area has made its changes already, against views that only it has.
  if (!job.member.steps.empty()) {
    job.member.checked_against = {job.member.steps.front()->read_state->version()};
    return absl::OkStatus();
  }
  for (const Transaction& transaction : job.transactions) {
    const Version read = transaction.read_version();
    const auto& state = states.at(read.number);
    // Whether it is in truth from the future, or from another table, is for the resolver to say.
    if (absl::IsNotFound(state.status())) return core::too_old(read.number);
    RETURN_IF_ERROR(state.status());
    if (read.fingerprint != 0 && read != (*state)->version()) return core::too_old(read.number);
    job.member.checked_against.push_back((*state)->version());
    ASSIGN_OR_RETURN(core::Change change, core::begin_change(transaction, *state));
    job.needs.push_back(core::DiffNeeds::of(change));
    job.changes.push_back(std::move(change));
  }
  return absl::OkStatus();
}

Task<core::Deletions> Preparer::read_deletion_files(std::vector<Job>& jobs) {
  std::vector<io::DeletionCache::Wanted> wanted;
  for (Job& job : jobs) {
    for (std::size_t i = 0; job.sound() && i < job.changes.size(); ++i) {
      for (auto& fragment : job.needs[i].deletions)
        wanted.push_back({job.changes[i].read_state, std::move(fragment)});
    }
  }
  return deletions_.load(std::move(wanted));
}

Task<absl::Status> Preparer::finish(Job& job, const States& states,
                                    const core::Deletions& deletions) const {
  for (std::size_t i = 0; i < job.changes.size(); ++i) {
    core::Change& change = job.changes[i];
    core::DiffInputs inputs{.deletions = deletions};
    io::Contents history;
    if (const auto& path = job.needs[i].reuse_history) {
      CO_ASSIGN_OR_RETURN(history, co_await context_.files.read(
                                       *path, io::Range::whole(core::kMaxTransactionBytes)));
      inputs.reuse_history = history.bytes;
    }
    if (change.transaction.has_restore()) {
      const std::uint64_t target = change.transaction.restore().version();
      CO_RETURN_IF_ERROR(core::about(absl::StrFormat("version %d cannot be restored", target),
                                     states.at(target).status()));
      inputs.restored = *states.at(target);
    }
    CO_RETURN_IF_ERROR(core::finish_change(change, job.transactions[i].intent(), inputs));
    job.member.steps.push_back(std::make_shared<const core::Change>(std::move(change)));
  }
  for (const core::ChangePtr& step : job.member.steps) {
    CO_ASSIGN_OR_RETURN(core::NamedFiles files, core::staged_files(*step));
    std::ranges::move(files, std::back_inserter(job.member.staged_files));
  }
  co_return core::check_atomic(job.transactions, job.member.steps);
}

}  // namespace tiltyard::actors

#include "actors/log_writer/staged_file_checker.h"

#include <string>
#include <utility>

#include "core/base/outcomes.h"
#include "io/table/staged_files.h"

namespace tiltyard::actors {
namespace {

/// No version needs the batch of a commit that is refused. Without a limit, a stream of refusals
/// could therefore start syncs faster than the store ends them.
constexpr std::size_t kMaxBatchesUnderWay = 8;

}  // namespace

void StagedFileChecker::begin(Prepared batch) {
  const std::uint64_t number = batch.commits.front()->batch;
  under_way_.emplace(number, check_and_sync(std::move(batch)));
}

void StagedFileChecker::advance(const OutcomeTable& pending) {
  std::erase_if(under_way_, [](const auto& batch) {
    batch.second.rethrow();
    return batch.second.done();
  });
  std::erase_if(faults_, [&](const auto& fault) { return !pending.is_pending(fault.first); });
}

std::optional<std::vector<core::StagedFileFault>> StagedFileChecker::faults_of(
    const core::Candidate& candidate) const {
  if (under_way_.size() > kMaxBatchesUnderWay) return std::nullopt;
  std::vector<core::StagedFileFault> faults;
  for (const core::PreparedCommitPtr& member : candidate.members) {
    if (under_way_.contains(member->batch)) return std::nullopt;
    if (const auto fault = faults_.find(member->id); fault != faults_.end())
      faults.push_back(fault->second);
  }
  return faults;
}

Task<Nothing> StagedFileChecker::check_and_sync(Prepared batch) {
  io::FileLists lists;
  lists.reserve(batch.commits.size());
  for (const core::PreparedCommitPtr& commit : batch.commits)
    lists.emplace_back(commit->staged_files);

  Task<std::vector<absl::Status>> syncing;
  if (options_.sync) syncing = io::sync_staged_files(files_, lists);
  std::vector<absl::Status> checked(lists.size());
  if (batch.checks_deferred) checked = co_await io::check_staged_files(files_, lists);
  std::vector<absl::Status> synced(lists.size());
  if (options_.sync) synced = co_await syncing;

  for (std::size_t i = 0; i < lists.size(); ++i) {
    if (checked[i].ok() && synced[i].ok()) continue;
    core::Reply refusal{.id = batch.commits[i]->id};
    if (checked[i].ok()) {
      refusal.outcome = core::store_failure(synced[i]);
      // If files are checked, a resubmission is told that this one is missing. If not, it would
      // only fail in the same way. So would one whose file the disk failed to take.
      refusal.outcome.retryable &=
          !absl::IsDataLoss(synced[i]) && (options_.check_files || !absl::IsNotFound(synced[i]));
    } else {
      refusal.outcome = core::refusal(checked[i]);
    }
    faults_.emplace(batch.commits[i]->id, core::StagedFileFault{std::move(refusal), timers_.now()});
  }
  co_return Nothing{};
}

}  // namespace tiltyard::actors

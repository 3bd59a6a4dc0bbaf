#include "actors/log_writer/file_gate.h"

#include <algorithm>
#include <utility>

#include "core/base/outcomes.h"
#include "io/table/staged_files.h"

namespace tiltyard::actors {

void FileGate::begin(Prepared batch) {
  const std::uint64_t number = batch.members.front()->batch;
  under_way_.emplace(number, check_and_sync(std::move(batch)));
}

void FileGate::advance() {
  std::erase_if(under_way_, [](const auto& batch) {
    batch.second.rethrow();
    return batch.second.done();
  });
  absl::erase_if(faults_, [](const auto& fault) {
    const core::TicketPtr ticket = fault.second.ticket.lock();
    return !ticket || ticket->answered();
  });
}

Task<Nothing> FileGate::catch_up() {
  constexpr std::size_t kFewBatches = 8;
  while (under_way_.size() > kFewBatches) {
    const auto oldest = under_way_.extract(under_way_.begin());
    co_await oldest.mapped();
  }
  co_return Nothing{};
}

Task<std::vector<core::Reply>> FileGate::refusals(const core::Candidate& candidate) {
  std::vector<core::Reply> refusals;
  for (const core::PreparedCommitPtr& member : candidate.members) {
    if (const auto batch = under_way_.extract(member->batch)) co_await batch.mapped();
    if (const auto fault = faults_.find(member->ticket.get()); fault != faults_.end())
      refusals.push_back({member->ticket, fault->second.refusal});
  }
  co_return refusals;
}

bool FileGate::predate_a_look(const std::vector<core::Reply>& refusals) const {
  return std::ranges::all_of(refusals, [this](const core::Reply& refusal) {
    const auto fault = faults_.find(refusal.ticket.get());
    return fault == faults_.end() || fault->second.predates_a_look;
  });
}

void FileGate::note_look(const std::vector<core::Reply>& refusals) {
  for (const core::Reply& refusal : refusals) {
    if (const auto fault = faults_.find(refusal.ticket.get()); fault != faults_.end())
      fault->second.predates_a_look = true;
  }
}

Task<Nothing> FileGate::check_and_sync(Prepared batch) {
  const auto syncing = io::sync_staged_files(context_.files, batch.members, context_.options());
  std::vector<absl::Status> checked(batch.members.size());
  if (batch.checks_deferred)
    checked = co_await io::check_staged_files(context_.files, batch.members);
  const std::vector<absl::Status> synced = co_await syncing;
  for (std::size_t i = 0; i < batch.members.size(); ++i) {
    if (checked[i].ok() && synced[i].ok()) continue;
    const core::TicketPtr& ticket = batch.members[i]->ticket;
    Outcome& fault = faults_.insert_or_assign(ticket.get(), Fault{ticket}).first->second.refusal;
    if (checked[i].ok()) {
      fault = core::failure(std::string(synced[i].message()));
      fault.retryable = context_.options().check_files || !absl::IsNotFound(synced[i]);
    } else {
      fault = core::refusal(checked[i]);
    }
  }
  co_return Nothing{};
}

}  // namespace tiltyard::actors

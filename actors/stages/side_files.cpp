#include "actors/stages/side_files.h"

#include <utility>

#include "actors/stages/file_checks.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"

namespace tiltyard::actors {

Task<SideFiles::Refusals> SideFiles::write(core::CandidatePtr candidate) {
  std::vector<core::Reply> refusals;
  if (!candidate->has_version()) co_return refusals;
  CO_RETURN_IF_ERROR(context_.board->health());
  const io::File manifest{core::manifest_path(candidate->head.version(), candidate->base.naming),
                          candidate->manifest};
  context_.files.prepare(manifest);
  std::vector<io::File> files;
  for (const core::NewFile& file : candidate->files)
    files.push_back({file.path, io::one_piece(file.bytes)});
  const Pending<absl::Status> written = context_.files.write(std::move(files));
  const auto syncing = sync_staged_files(context_.files, candidate->members, context_.options());
  const std::vector<absl::Status> checked = co_await check(*candidate);
  const std::vector<absl::Status> synced = co_await syncing;
  CO_RETURN_IF_ERROR(co_await written);

  for (std::size_t i = 0; i < synced.size(); ++i) {
    const core::TicketPtr& ticket = candidate->members[i]->ticket;
    if (!checked[i].ok()) {
      refusals.push_back({ticket, core::refusal(checked[i])});
    } else if (!synced[i].ok()) {
      refusals.push_back({ticket, core::failure(std::string(synced[i].message()))});
      refusals.back().outcome.retryable =
          context_.options().check_files || !absl::IsNotFound(synced[i]);
    }
  }
  co_return refusals;
}

Task<std::vector<absl::Status>> SideFiles::check(const core::Candidate& candidate) {
  absl::erase_if(passed_, [](const core::MemberPtr& member) { return member->ticket->answered(); });
  std::vector<const core::Member*> due;
  due.reserve(candidate.members.size());
  for (const core::MemberPtr& member : candidate.members)
    due.push_back(member->files_unchecked && !passed_.contains(member) ? member.get() : nullptr);
  std::vector<absl::Status> statuses = co_await check_staged_files(context_.files, due);
  for (std::size_t i = 0; i < due.size(); ++i) {
    if (due[i] != nullptr && statuses[i].ok()) passed_.insert(candidate.members[i]);
  }
  co_return statuses;
}

void SideFiles::published(std::uint64_t version) {
  passed_.clear();
  unhinted_version_ = version;
}

void SideFiles::advance() {
  keep_running(hints_, [this] { return write_hints(); });
}

Task<Nothing> SideFiles::finish() {
  const Task<Nothing> hints = std::exchange(hints_, {});
  if (!hints.done()) co_await hints;
  co_return Nothing{};
}

Task<Nothing> SideFiles::write_hints() {
  // Lance 13 starts from the hint, and a stale one can make it commit a stray.
  while (const std::optional<std::uint64_t> version =
             std::exchange(unhinted_version_, std::nullopt)) {
    const io::File hint{core::kVersionHintPath,
                        io::one_piece(absl::StrFormat("{\"version\":%d}", *version))};
    (co_await context_.files.hint(hint)).IgnoreError();
  }
  co_return Nothing{};
}

}  // namespace tiltyard::actors

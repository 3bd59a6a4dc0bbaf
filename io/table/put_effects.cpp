#include "io/table/put_effects.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace tiltyard::io {
namespace {

File manifest_of(const core::Candidate& candidate) {
  return {core::manifest_path(candidate.head.version(), candidate.base.naming), candidate.manifest};
}

}  // namespace

Task<core::event::PutAnswered> perform(const Files& files, core::effect::PutManifest effect) {
  const File manifest = manifest_of(*effect.candidate);
  core::event::PutAnswered answered;
  answered.status = co_await files.create(manifest);
  co_return answered;
}

Task<core::event::ManifestSynced> perform(const Files& files, core::effect::SyncManifest effect) {
  const std::vector<std::string> paths = {core::manifest_path(effect.version, effect.naming),
                                          core::manifest_path(effect.head_version, effect.naming)};
  const std::vector<absl::Status> statuses = co_await files.sync(paths);
  core::event::ManifestSynced synced{statuses.front()};
  if (absl::IsNotFound(synced.status)) synced.status = statuses.back();
  co_return synced;
}

Task<core::event::Withdrawn> perform(const Files& files, core::effect::Withdraw effect) {
  const core::Candidate& candidate = *effect.candidate;
  // The signs of an orphan are not proof, so a copy is kept for an operator to put back.
  const std::vector<File> copy = {
      {absl::StrFormat("_tiltyard/withdrawn/%d-%s.manifest", candidate.head.version(),
                       candidate.frame->header().group()),
       candidate.manifest}};
  const std::vector<std::string> manifest = {manifest_of(candidate).path};
  core::event::Withdrawn withdrawn;
  withdrawn.status = co_await files.write(copy);
  if (withdrawn.status.ok()) withdrawn.status = co_await files.remove(manifest);
  co_return withdrawn;
}

Task<core::event::AttemptsListed> perform(const Files& files, core::effect::ListAttempts effect) {
  const Listing listing{
      .folder = core::kTransactionsFolder, .after = effect.after, .limit = effect.limit};
  auto entries = co_await files.list(listing);
  core::event::AttemptsListed listed;
  if (entries.ok()) {
    core::RivalDetector::Page& page = listed.page.emplace();
    for (Entry& entry : *entries) page.emplace(std::move(entry.name), std::move(entry.tag));
  } else {
    listed.page = entries.status();
  }
  co_return listed;
}

Task<absl::Status> write_version_files(const Files& files, core::CandidatePtr candidate) {
  if (!candidate->has_version()) co_return absl::OkStatus();
  std::vector<File> new_files;
  for (const core::NewFile& file : candidate->files)
    new_files.push_back({file.path, one_piece(file.bytes)});
  const Pending<absl::Status> written = files.write(std::move(new_files));
  // The store can write and sync the manifest meanwhile, under a name that nobody sees.
  files.prepare(manifest_of(*candidate));
  co_return co_await written;
}

Task<absl::StatusOr<bool>> holds_manifest_of(const Files& files, const core::Candidate& candidate) {
  const std::string& frame = candidate.frame->bytes;
  const std::string path = manifest_of(candidate).path;
  const auto start = co_await files.read(path, Range::from(0, frame.size()));
  if (absl::IsNotFound(start.status())) co_return false;
  CO_RETURN_IF_ERROR(start.status());
  if (start->bytes.size() < std::min<std::uint64_t>(frame.size(), start->file_size))
    co_return absl::UnavailableError(path + " was read cut short");
  co_return start->bytes == frame;
}

Task<absl::StatusOr<bool>> remove_stray(const Files& files, core::CandidatePtr candidate) {
  const absl::StatusOr<bool> is_there = co_await holds_manifest_of(files, *candidate);
  if (!is_there.value_or(false)) co_return false;
  const std::vector<std::string> paths = {manifest_of(*candidate).path};
  CO_RETURN_IF_ERROR(co_await files.remove(paths));
  co_return true;
}

Task<Nothing> remove_version_files(const Files& files, core::CandidatePtr candidate) {
  if (!candidate->has_version()) co_return Nothing{};
  std::vector<std::string> paths;
  for (const core::NewFile& file : candidate->files) paths.push_back(file.path);
  (co_await files.remove(std::move(paths))).IgnoreError();
  co_return Nothing{};
}

Task<Nothing> write_version_hint(const Files& files, std::uint64_t version) {
  const File hint{core::kVersionHintPath, one_piece(absl::StrFormat("{\"version\":%d}", version))};
  (co_await files.hint(hint)).IgnoreError();
  co_return Nothing{};
}

}  // namespace tiltyard::io

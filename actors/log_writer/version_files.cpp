#include "actors/log_writer/version_files.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "io/table/put_effects.h"
#include "io/table/same_table.h"

namespace tiltyard::actors {

void VersionFiles::write(core::effect::WriteFiles effect) {
  core::CandidatePtr candidate = effect.candidate;
  writes_.push_back({std::move(candidate), write_and_look(std::move(effect))});
}

Task<core::event::FilesWritten> VersionFiles::write_and_look(
    core::effect::WriteFiles effect) const {
  const Task<absl::Status> writing = io::write_version_files(files_, effect.candidate);
  // The inherited files come first, so that one of them is the answer if any is missing.
  std::vector<std::string> paths = effect.inherited_files;
  paths.insert(paths.end(), effect.head_files.begin(), effect.head_files.end());
  const auto missing = co_await io::find_missing_file(files_, std::move(paths));
  core::event::FilesWritten written{.candidate = effect.candidate};
  if (missing.ok() && !missing->empty()) {
    const bool is_inherited = std::ranges::count(effect.inherited_files, *missing) > 0;
    written.missing = {.inherited = is_inherited ? *missing : "", .found_at = timers_.now()};
  }
  written.status = co_await writing;
  written.status.Update(missing.status());
  co_return written;
}

std::optional<core::event::FilesWritten> VersionFiles::take_written(
    const StagedFileChecker& staged) {
  if (writes_.empty() || !writes_.front().task.done()) return std::nullopt;
  auto faults = staged.faults_of(*writes_.front().candidate);
  if (!faults) return std::nullopt;
  core::event::FilesWritten written = writes_.front().task.take();
  writes_.pop_front();
  written.faults = *std::move(faults);
  return written;
}

void VersionFiles::discard(core::effect::Discard effect) {
  Task<core::event::FilesWritten> task;
  const auto write = std::ranges::find(writes_, effect.candidate, &Write::candidate);
  if (write != writes_.end()) {
    task = std::move(write->task);
    writes_.erase(write);
  }
  removals_.push_back(remove(std::move(effect), std::move(task)));
}

Task<Nothing> VersionFiles::remove(core::effect::Discard effect,
                                   Task<core::event::FilesWritten> write) {
  if (!write.done()) co_await write;
  if (effect.may_be_stray) {
    const absl::StatusOr<bool> removed = co_await io::remove_stray(files_, effect.candidate);
    // A stray that stays must keep the files that it names.
    if (!removed.ok()) co_return Nothing{};
    if (*removed) metrics_.count(Counter::kStrayRemoved);
  }
  co_return co_await io::remove_version_files(files_, effect.candidate);
}

void VersionFiles::hint(std::uint64_t version) {
  next_hint_ = version;
  keep_running(hints_, [this] { return write_hints(); });
}

Task<Nothing> VersionFiles::write_hints() {
  while (const std::optional<std::uint64_t> version = std::exchange(next_hint_, std::nullopt))
    co_await io::write_version_hint(files_, *version);
  co_return Nothing{};
}

bool VersionFiles::is_idle() {
  io::forget_done(removals_);
  hints_.rethrow();
  return removals_.empty() && hints_.done();
}

}  // namespace tiltyard::actors

#include "actors/log_writer/version_files.h"

#include <algorithm>
#include <utility>

#include "io/table/put_effects.h"

namespace tiltyard::actors {

void VersionFiles::write(core::CandidatePtr candidate) {
  Task<absl::Status> task = io::write_version_files(files_, candidate);
  writes_.push_back({std::move(candidate), std::move(task)});
}

std::optional<core::event::FilesWritten> VersionFiles::take_written(
    const StagedFileChecker& staged) {
  if (writes_.empty() || !writes_.front().task.done()) return std::nullopt;
  auto faults = staged.faults_of(*writes_.front().candidate);
  if (!faults) return std::nullopt;
  const Write write = std::move(writes_.front());
  writes_.pop_front();
  return core::event::FilesWritten{write.candidate, write.task.take(), *std::move(faults)};
}

void VersionFiles::discard(core::effect::Discard effect) {
  Task<absl::Status> task;
  const auto write = std::ranges::find(writes_, effect.candidate, &Write::candidate);
  if (write != writes_.end()) {
    task = std::move(write->task);
    writes_.erase(write);
  }
  removals_.push_back(remove(std::move(effect), std::move(task)));
}

Task<Nothing> VersionFiles::remove(core::effect::Discard effect, Task<absl::Status> write) {
  if (!write.done()) (co_await write).IgnoreError();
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

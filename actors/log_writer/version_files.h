// The files around a candidate's manifest: its deletion files and `.txn`, and Lance's version hint.
// They are written, and removed again, in the background.
#pragma once

#include <cstdint>
#include <list>
#include <optional>

#include "actors/actor_services.h"
#include "actors/log_writer/staged_file_checker.h"
#include "actors/shared/metrics.h"

namespace tiltyard::actors {

class VersionFiles {
 public:
  VersionFiles(const io::Files& files, const Timers& timers, Metrics& metrics)
      : files_(files), timers_(timers), metrics_(metrics) {}

  void write(core::effect::WriteFiles effect);
  /// For the oldest candidate, once its own files are written and `staged` is done with its
  /// members.
  std::optional<core::event::FilesWritten> take_written(const StagedFileChecker& staged);
  /// Waits for any of its files that are being written, and then removes all.
  void discard(core::effect::Discard effect);
  /// One hint is written at a time, and only the newest of those that wait.
  void hint(std::uint64_t version);

  /// Whether every removal and hint has ended. Throws what any of them threw.
  bool is_idle();

 private:
  struct Write {
    core::CandidatePtr candidate;
    Task<core::event::FilesWritten> task;
  };

  Task<core::event::FilesWritten> write_and_look(core::effect::WriteFiles effect) const;
  Task<Nothing> remove(core::effect::Discard effect, Task<core::event::FilesWritten> write);
  Task<Nothing> write_hints();

  const io::Files& files_;
  const Timers& timers_;
  Metrics& metrics_;
  std::list<Write> writes_;
  std::list<Task<Nothing>> removals_;
  std::optional<std::uint64_t> next_hint_;
  Task<Nothing> hints_;
};

}  // namespace tiltyard::actors

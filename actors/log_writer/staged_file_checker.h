// Makes the files that callers staged durable, and checks them if the writer has not. That work
// goes on while their commits are being resolved and built.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "actors/actor_services.h"
#include "actors/outcome_table.h"
#include "tiltyard/options.h"

namespace tiltyard::actors {

class StagedFileChecker {
 public:
  StagedFileChecker(const io::Files& files, const Timers& timers, const TableOptions& options)
      : files_(files), timers_(timers), options_(options) {}

  void begin(Prepared batch);
  /// Forgets the batches that are done, and the faults of commits that are no longer `pending`.
  void advance(const OutcomeTable& pending);

  /// The faults of the candidate's members. Nothing while it has to wait.
  std::optional<std::vector<core::StagedFileFault>> faults_of(
      const core::Candidate& candidate) const;

 private:
  Task<Nothing> check_and_sync(Prepared batch);

  const io::Files& files_;
  const Timers& timers_;
  const TableOptions& options_;
  /// By `PreparedCommit::batch`.
  std::map<std::uint64_t, Task<Nothing>> under_way_;
  std::map<core::SubmissionId, core::StagedFileFault> faults_;
};

}  // namespace tiltyard::actors

// Makes members out of submissions: reads what their differences depend on, and checks their
// files. Each kind of request goes out for the whole batch together.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "actors/context.h"
#include "core/table/snapshot_cache.h"
#include "io/table/deletion_cache.h"

namespace tiltyard::actors {

class Preparer {
 public:
  explicit Preparer(const Context& context);

  /// A member for each arrival, in order. One that is unsound has its `fault` set. The batch is
  /// `alone` if all earlier ones are finished.
  Task<Prepared> prepare(std::vector<Arrival> batch, bool alone);
  /// Saves reading a version that was just published.
  void remember(const core::Candidate& candidate);

 private:
  struct Job;
  using States = std::map<std::uint64_t, absl::StatusOr<core::StatePtr>>;

  Task<States> read_states(const std::vector<Job>& jobs);
  bool may_defer_checks(const std::vector<Job>& jobs) const;
  static absl::Status begin(Job& job, const States& states);
  Task<core::Deletions> read_deletion_files(std::vector<Job>& jobs);
  Task<absl::Status> finish(Job& job, const States& states, const core::Deletions& deletions) const;

  const Context& context_;
  core::SnapshotCache snapshots_;
  io::DeletionCache deletions_;
  std::uint64_t batches_ = 0;
  std::optional<std::uint64_t> last_published_;
};

}  // namespace tiltyard::actors

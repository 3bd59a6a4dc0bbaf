// Makes prepared commits out of submissions: reads what their changes depend on, and checks their
// files. Each kind of request goes out for the whole batch together.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "core/table/snapshot_cache.h"
#include "io/table/deletion_cache.h"

namespace tiltyard::actors {

class Preparer {
 public:
  /// The state of the batches before this one.
  enum class Earlier : std::uint8_t { kFinished, kUnfinished };

  Preparer(const ActorServices& services, const Environment& environment);

  /// A commit for each arrival, in order. One that is unsound has its `fault` set.
  Task<Prepared> prepare(std::vector<Arrival> batch, Earlier earlier);
  /// Moves on to a version that was just published, and caches what would have to be read of it.
  void remember(const core::Candidate& candidate);
  /// Moves on to a version that another writer may have made.
  void follow(core::Head head) { head_ = std::move(head); }

 private:
  struct Job;
  using States = std::map<std::uint64_t, absl::StatusOr<core::StatePtr>>;

  /// By path.
  using ReuseHistories = std::map<std::string, absl::StatusOr<std::string>>;

  Task<States> read_states(const std::vector<Arrival>& batch);
  Task<Nothing> confirm_from_log(std::vector<Job>& jobs) const;
  Task<Nothing> lease_restored_versions(std::vector<Job>& jobs) const;
  Task<Nothing> check_files(std::vector<Job>& jobs) const;
  bool may_defer_checks(const std::vector<Job>& jobs) const;
  static Job job_of(Arrival& arrival, std::uint64_t batch, std::size_t fragments);
  static absl::Status begin(Job& job, const States& states);
  static absl::Status begin_row_write(Job& job, const Transaction& transaction,
                                      const States& states);
  Task<core::Deletions> read_deletion_files(std::vector<Job>& jobs);
  Task<ReuseHistories> read_reuse_histories(const std::vector<Job>& jobs) const;
  static absl::Status finish(Job& job, const States& states, const core::Deletions& deletions,
                             const ReuseHistories& histories);

  const io::Files& files_;
  const Offloader& offloader_;
  const Environment& environment_;
  const TableOptions& options_;
  const Tuning& tuning_;
  core::Head head_;
  core::SnapshotCache snapshots_;
  io::DeletionCache deletions_;
  std::uint64_t batches_ = 0;
  std::optional<std::uint64_t> last_published_;
};

}  // namespace tiltyard::actors
